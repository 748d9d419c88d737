#include "console.hpp"

#include <cmath>
#include <cstdio>
#include <format>
#include <graphdepth/util/system.hpp>

namespace graphdepth::cli {
namespace {

const char* erase_line() { return system::is_terminal(stderr) ? "\r\033[K" : ""; }

std::string duration(double seconds) {
  const Index whole = std::llround(seconds);
  if (whole >= 3600) return std::format("{} h {} min", whole / 3600, whole / 60 % 60);
  return whole >= 60 ? std::format("{} min {} s", whole / 60, whole % 60) : std::format("{} s", whole);
}

}  // namespace

void print_note(const std::string& line) { std::fprintf(stderr, "%s%s\n", erase_line(), line.c_str()); }

ProgressBar::~ProgressBar() {
  if (!quiet) std::fputs(erase_line(), stderr);
}

void ProgressBar::show(Index done, const std::string& detail) {
  using namespace std::chrono_literals;
  if (quiet) return;
  const bool on_terminal = system::is_terminal(stderr);
  const Clock::time_point now = Clock::now();
  if (first_done_ == 0) {
    first_done_ = done;
    first_at_ = now;
  } else if (now - shown_at_ < (on_terminal ? 100ms : 10s)) {
    return;
  }
  shown_at_ = now;
  std::string line = text(done, total_ > 0 ? text("/", total_) : "", detail.empty() ? "" : "  ", detail);
  if (done > first_done_ && total_ > 0) {
    const double pace = std::chrono::duration<double>(now - first_at_).count() / double(done - first_done_);
    line += text("  ", duration(pace * double(total_ - done)), " left");
  }
  if (!on_terminal) return print_note(line);
  if (total_ == 0) return void(std::fprintf(stderr, "%s%s", erase_line(), line.c_str()));
  constexpr Index cells = 20;
  const std::string bar = std::string(cells * done / total_, '#') + std::string(cells - cells * done / total_, '-');
  std::fprintf(stderr, "%s[%s] %s", erase_line(), bar.c_str(), line.c_str());
}

}  // namespace graphdepth::cli

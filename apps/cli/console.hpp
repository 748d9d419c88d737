#pragma once

// Whatever is not a result goes to standard error, so that standard output can be piped.

#include <chrono>
#include <graphdepth/core/config.hpp>
#include <graphdepth/core/error.hpp>
#include <graphdepth/util/strings.hpp>
#include <string>

namespace graphdepth::cli {

/// Set on every rank but the first, which then prints only its errors.
inline bool quiet = false;

/// A line of its own, in the progress bar's place if there is one.
void print_note(const std::string& line);

template <class... Parts>
void note(const Parts&... parts) {
  if (!quiet) print_note(text(parts...));
}

/// A bar with the time left on a terminal, and an occasional line in a log.
class ProgressBar {
 public:
  /// With a total of zero, which stands for an unknown one, it only counts.
  explicit ProgressBar(Index total) : total_(total) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(Index done, const std::string& detail = "");

 private:
  using Clock = std::chrono::steady_clock;

  Index total_;
  Index first_done_ = 0;  ///< The pace is measured from the first item on, since that one pays for the set-up.
  Clock::time_point first_at_, shown_at_;
};

}  // namespace graphdepth::cli

#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <string>

#include "graphdepth/backend/cuda/aligned_operands.hpp"
#include "graphdepth/backend/cuda/replay.hpp"

namespace graphdepth::cuda {

/// Chooses among a problem's algorithms by timing them. The choice is appended to a file, so later runs repeat its
/// bits.
class Autotuner {
 public:
  /// How many of a library's heuristic results are timed.
  static constexpr int max_candidates = 8;

  /// With no file nothing is timed, and the heuristics choose.
  Autotuner(Gpu& gpu, std::filesystem::path file) : gpu_(gpu), file_(std::move(file)) {
    std::ifstream lines(file_);
    for (std::string line; std::getline(lines, line);) {
      const std::size_t tab = line.find('\t');
      require(tab > 0 && tab < 4 && tab == line.find_first_not_of("0123456789"), file_, " is not a tuning file");
      choices_.emplace(line.substr(tab + 1), std::stoi(line));
    }
    if (is_enabled()) append("");
  }

  bool is_enabled() const { return !file_.empty(); }

  /// The number of the fastest candidate. `run` launches one, which may read `output`; its contents are kept.
  int choose(const std::string& problem, int candidates, const View& output, const std::function<void(int)>& run) {
    if (candidates < 2) return 0;
    const std::string key = text(gpu_.properties().name, ", cuDNN ", api.cudnnGetVersion.unchecked(), ", cuBLASLt ",
                                 api.cublasLtGetVersion.unchecked(), ": ", candidates, " for ", problem);
    if (const auto found = choices_.find(key); found != choices_.end()) return std::min(found->second, candidates - 1);
    if (gpu_.is_capturing()) return 0;

    const View saved = packed_copy(gpu_, output);
    const GraphPool pool(gpu_);
    std::pair best{std::numeric_limits<double>::infinity(), 0};
    for (int candidate = 0; candidate < candidates; ++candidate)
      best = std::min(best, {seconds_of([&] { run(candidate); }, pool), candidate});
    cuda::run(gpu_, op::Copy{saved, output});
    append(text(best.second, "\t", key, "\n"));
    return choices_[key] = best.second;
  }

 private:
  /// Timed as a graph, since a small layer takes less time than its eager launch. Infinite if it fails.
  double seconds_of(const std::function<void()>& work, const GraphPool& pool) {
    double best_seconds = std::numeric_limits<double>::infinity();
    try {
      work();
    } catch (const Error&) {
      return best_seconds;
    }
    const Gpu::Capture capture = gpu_.capture_with(pool.allocator(), [&] {
      for (int repeat = 0; repeat < 8; ++repeat) work();
    });
    if (!capture.graph) return best_seconds;
    const auto graph = create<GraphExec>(api.cudaGraphInstantiate, capture.graph.get(), 0);
    for (int round = 0; round < 4; ++round) {
      const auto start = std::chrono::steady_clock::now();
      api.cudaGraphLaunch(graph.get(), gpu_.stream());
      api.cudaStreamSynchronize(gpu_.stream());
      best_seconds =
          std::min(best_seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best_seconds;
  }

  void append(const std::string& line) const {
    require(bool(std::ofstream(file_, std::ios::app) << line << std::flush), "cannot write the tuning file ", file_);
  }

  Gpu& gpu_;
  std::filesystem::path file_;
  std::map<std::string, int> choices_;  ///< Where processes appended the same problem, the first line holds.
};

}  // namespace graphdepth::cuda

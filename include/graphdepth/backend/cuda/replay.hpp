#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "graphdepth/backend/cuda/gpu.hpp"

namespace graphdepth::cuda {

/// A function as a CUDA graph. The first call runs it as it is, which makes its plans and loads its kernels; the second
/// records it and launches the graph; later calls only launch. Its tensors come from a pool that nothing else uses.
class Replay {
 public:
  Replay(Gpu& gpu, std::function<void()> work) : gpu_(gpu), work_(std::move(work)) {}
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() { pool_->release_unused(); }  // A tensor that `work` left behind keeps the pool alive.

  void operator()() {
    const Gpu::Turn turn(gpu_);
    if (gpu_.is_in_replayable()) return work_();  // It becomes part of the enclosing function's graph.
    if (!has_run_) {
      gpu_.run_with(*pool_, work_);
      has_run_ = true;
      return;
    }
    if (!graph_) graph_ = create<Graph>(api.cudaGraphInstantiate, gpu_.record_with(*pool_, work_).get(), 0);
    api.cudaGraphLaunch(graph_.get(), gpu_.stream());
  }

 private:
  using Graph = Owned<cudaGraphExec_t, &Api::cudaGraphExecDestroy>;
  static constexpr Index least_segment = Index{16} << 20;

  std::shared_ptr<void> new_segment(Index bytes) {
    gpu_.release_unused();  // What the shared cache holds idle is of no use to this pool.
    std::shared_ptr<void> segment = gpu_.reserve(bytes);
    if (segment) segments_.push_back(segment);
    return segment;
  }

  Gpu& gpu_;
  std::function<void()> work_;
  bool has_run_ = false;
  std::vector<std::shared_ptr<void>> segments_;  ///< The graph uses these even while the pool thinks them empty.
  std::shared_ptr<CachingAllocator> pool_ =
      std::make_shared<CachingAllocator>([this](Index bytes) { return new_segment(bytes); }, least_segment);
  Graph graph_;
};

}  // namespace graphdepth::cuda

#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "graphdepth/backend/cuda/gpu.hpp"

namespace graphdepth::cuda {

/// The memory of the tensors that graphs make. Graphs run one at a time, so those that leave none behind may share it.
class GraphPool {
 public:
  explicit GraphPool(Gpu& gpu) : gpu_(gpu) {}
  GraphPool(const GraphPool&) = delete;
  GraphPool& operator=(const GraphPool&) = delete;
  ~GraphPool() { allocator_->release_unused(); }  // A tensor that was left behind keeps the allocator alive.

  CachingAllocator& allocator() const { return *allocator_; }

 private:
  static constexpr Index min_segment = Index{16} << 20;

  std::shared_ptr<void> new_segment(Index bytes) {
    gpu_.release_unused();  // What the shared cache holds idle is of no use to this pool.
    std::shared_ptr<void> segment = gpu_.reserve(bytes);
    if (segment) segments_.push_back(segment);
    return segment;
  }

  Gpu& gpu_;
  std::vector<std::shared_ptr<void>> segments_;  ///< A graph uses these even while the allocator thinks them empty.
  std::shared_ptr<CachingAllocator> allocator_ =
      std::make_shared<CachingAllocator>([this](Index bytes) { return new_segment(bytes); }, min_segment);
};

/// A function as a CUDA graph. The first call runs it eagerly, which makes its plans and loads its kernels; the second
/// captures it and launches the graph; later calls only launch. Copies share the graph.
class Replay {
 public:
  Replay(Gpu& gpu, std::function<void()> work, std::shared_ptr<GraphPool> pool)
      : gpu_(&gpu), state_(std::make_shared<State>(std::move(work), std::move(pool))) {}

  const std::shared_ptr<GraphPool>& pool() const { return state_->pool; }

  void operator()() const {
    const Gpu::Lock lock(*gpu_);
    State& state = *state_;
    if (gpu_->is_in_replayable()) {  // It becomes part of the enclosing function's graph.
      gpu_->retain_in_capture(state_);
      return state.work();
    }
    if (state.has_run && !state.graph) {
      if (auto [captured, retained, written] = gpu_->capture_with(state.pool->allocator(), state.work); captured) {
        state.graph = create<GraphExec>(api.cudaGraphInstantiate, captured.get(), 0);
        state.retained = std::move(retained);
        state.written = std::move(written);
      }
    }
    if (state.graph) {
      for (const auto& target : state.written) {
        if (const auto storage = target.lock()) storage->version = next_version();
      }
      return api.cudaGraphLaunch(state.graph.get(), gpu_->stream());
    }
    gpu_->run_with(state.pool->allocator(), state.work);
    state.has_run = true;
  }

 private:
  struct State {
    std::function<void()> work;
    std::shared_ptr<GraphPool> pool;
    bool has_run = false;
    std::vector<std::shared_ptr<void>> retained{};
    std::vector<std::weak_ptr<Storage>> written{};
    GraphExec graph{};
  };

  Gpu* gpu_;
  std::shared_ptr<State> state_;
};

}  // namespace graphdepth::cuda

#pragma once

#include <algorithm>

#include "graphdepth/backend/cuda/kernels.hpp"
#include "graphdepth/backend/cuda/kernels/ptx.cuh"

// The ways in which kernels spread over threads.
namespace graphdepth::cuda {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr unsigned whole_warp = 0xffffffffU;

/// Asking for only two blocks on each multiprocessor keeps the compiler from spilling registers to fit more.
struct BodyDefaults {
  static constexpr int threads = block_threads, min_blocks = 2, shared_bytes = 0;
  static constexpr bool has_prologue = false;  ///< Whether it calls `ptx::wait_for_previous_kernel` itself.
};

/// The only kernel. A body is a struct of arguments with a call operator, which may hide some of its `BodyDefaults`.
template <class Body>
__global__ void __launch_bounds__(Body::threads, Body::min_blocks) kernel(const Body __grid_constant__ body) {
  if constexpr (!Body::has_prologue) ptx::wait_for_previous_kernel();
  body();
}

template <class Body>
void launch(Queue& queue, const Body& body, Index blocks_across, Index blocks_down = 1) {
  if (blocks_across == 0) return;
  queue.launch({reinterpret_cast<const void*>(&kernel<Body>), &body, sizeof body, unsigned(blocks_across),
                unsigned(blocks_down), Body::threads, Body::shared_bytes});
}

/// Whether this block is the last of its column of the grid to get here, and so sees what the others wrote. The count
/// wraps back to zero.
__device__ inline bool arrived_last(unsigned* counters) {
  __shared__ bool last;
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(counters + blockIdx.x, gridDim.y - 1) == gridDim.y - 1;
    __threadfence();
  }
  __syncthreads();
  return last;
}

/// The numbers from `begin` to before `end`, `step` apart. Counting them first lets the compiler unroll their loop.
class Steps {
 public:
  __device__ Steps(int begin, int end, int step)
      : first_(begin), step_(step), count_(begin < end ? (end - begin - 1) / step + 1 : 0) {}

  __device__ Steps begin() const { return *this; }
  __device__ int end() const { return count_; }
  __device__ bool operator!=(int count) const { return done_ < count; }
  __device__ void operator++() { ++done_; }
  __device__ int operator*() const { return first_ + done_ * step_; }

 private:
  int first_, step_, count_, done_ = 0;
};

template <class Job, class Format>
struct ChannelPackLoop : BodyDefaults {
  Job job;
  Format format;
  int rows, packs, threads_down;

  __device__ void operator()() const {
    const unsigned thread = blockIdx.x * block_threads + threadIdx.x;
    const int first = int(thread / packs);
    if (first < threads_down) job(format, int(thread % packs) * Format::lanes, Steps(first, rows, threads_down));
  }
};

/// Runs `job(format, channel, rows)` over a matrix. A thread keeps to one pack of channels, so it reads what belongs to
/// those channels once, and neighbouring threads touch neighbouring memory.
template <class Choice, class Job>
void for_each_channel_pack(Queue& queue, const Choice& choice, Index rows, Index channels, const Job& job) {
  constexpr Index threads_to_fill_a_gpu = 1 << 18;
  with_format(choice, [&](auto format) {
    const Index packs = channels / format.lanes;
    const Index threads_down = std::min(rows, std::max<Index>(threads_to_fill_a_gpu / packs, 1));
    launch(queue, ChannelPackLoop<Job, decltype(format)>{{}, job, format, int(rows), int(packs), int(threads_down)},
           ceil_div(threads_down * packs, block_threads));
  });
}

template <class Job>
struct ThreadEach : BodyDefaults {
  Job job;
  unsigned count;

  __device__ void operator()() const {
    const unsigned item = blockIdx.x * block_threads + threadIdx.x;
    if (item < count) job(int(item));
  }
};

/// Runs `job(item)` for each of `count` items.
template <class Job>
void thread_each(Queue& queue, Index count, const Job& job) {
  launch(queue, ThreadEach<Job>{{}, job, unsigned(count)}, ceil_div(count, block_threads));
}

__device__ inline int warp_lane() { return int(threadIdx.x % warp_threads); }
__device__ inline int warp_number() { return int(threadIdx.x / warp_threads); }

template <class Job, class Format>
struct WarpEach : BodyDefaults {
  static constexpr int warps = block_threads / warp_threads;
  Job job;
  Format format;
  unsigned rows;

  __device__ void operator()() const {
    const unsigned row = blockIdx.x * warps + threadIdx.x / warp_threads;
    if (row < rows) job(format, int(row));
  }
};

/// Runs `job(format, row)` in all threads of one warp for each row.
template <class Choice, class Job>
void warp_each(Queue& queue, const Choice& choice, Index rows, const Job& job) {
  with_format(choice, [&](auto format) {
    using Body = WarpEach<Job, decltype(format)>;
    launch(queue, Body{{}, job, format, unsigned(rows)}, ceil_div(rows, Body::warps));
  });
}

/// Where the packs start that this thread takes of the `count` elements that its warp shares.
template <class Format>
__device__ Steps warp_range(Format /*format*/, int count) {
  return {warp_lane() * Format::lanes, count, warp_threads * Format::lanes};
}

/// Gives every thread of a warp the combination of all their values.
template <class T, class Combine>
__device__ T warp_combine(T value, Combine combine) {
  for (int apart = warp_threads / 2; apart > 0; apart /= 2) {
    value = combine(value, __shfl_xor_sync(whole_warp, value, apart));
  }
  return value;
}

template <class T>
__device__ T warp_sum(T value) {
  return warp_combine(value, [](T a, T b) { return a + b; });
}

}  // namespace graphdepth::cuda

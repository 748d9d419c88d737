#pragma once

#include "graphdepth/backend/cuda/kernels/launch.cuh"

namespace graphdepth::cuda {

/// Reduces the columns of a matrix in one launch and in a fixed order. Blocks that share columns each leave a partial
/// total in memory, and whichever finishes last adds those up. The job has a type Total and these members:
///   none()                              the total of no rows
///   add(format, column, rows, totals)   adds some rows of a pack of columns
///   merge(a, b)                         joins two totals
///   finish(column, total)               uses a column's result
template <class Job, class Format>
struct ColumnReduce : BodyDefaults {
  static constexpr int lanes = Format::lanes;
  using Total = typename Job::Total;
  using Totals = Pack<Total, lanes>;

  Job job;
  Format format;
  int rows, packs;
  int width;  ///< Threads across a block, a power of two.
  Totals* partials;
  unsigned* arrivals;

  __device__ void operator()() const {
    const int pack = int(blockIdx.x * width + threadIdx.x % width);
    const int down = int(threadIdx.x / width);
    const int height = block_threads / width;
    const int splits = int(gridDim.y);
    const bool inside = pack < packs;

    Totals totals = Totals::filled(job.none());
    if (inside) job.add(format, pack * lanes, Steps(int(blockIdx.y) * height + down, rows, splits * height), totals);
    merge_into_top_row(totals);
    if (splits > 1) {
      if (inside && down == 0) partials[blockIdx.y * packs + pack] = totals;
      if (!arrived_last(arrivals)) return;
      totals = Totals::filled(job.none());
      for (const int split : Steps(down, inside ? splits : 0, height)) merge(totals, partials[split * packs + pack]);
      merge_into_top_row(totals);
    }
    if (!inside || down != 0) return;
#pragma unroll
    for (int i = 0; i < lanes; ++i) job.finish(pack * lanes + i, totals[i]);
  }

  __device__ void merge(Totals& totals, const Totals& more) const {
    for (int i = 0; i < lanes; ++i) totals[i] = job.merge(totals[i], more[i]);
  }

  __device__ void merge_into_top_row(Totals& totals) const {
    __shared__ Total staged[lanes][block_threads];
    const int thread = int(threadIdx.x);
    for (int half = block_threads / 2; half >= width; half /= 2) {
      if (thread >= half && thread < 2 * half) {
        for (int i = 0; i < lanes; ++i) staged[i][thread] = totals[i];
      }
      __syncthreads();
      if (thread < half) {
        for (int i = 0; i < lanes; ++i) totals[i] = job.merge(totals[i], staged[i][thread + half]);
      }
    }
  }
};

/// `shape` is [outer, rows, inner]; its columns are numbered through outer and inner together.
template <class Choice, class Job>
void reduce_columns(Queue& queue, const Device& device, const Choice& choice, const Shape& shape, const Job& job) {
  constexpr Index min_columns = 64;  // at least a 128-byte line of memory
  constexpr Index min_rows_per_thread = 4;
  const Index rows = shape[1];
  const Index max_threads_down = std::max<Index>(2 * rows - 1, 1);
  with_format(choice, [&](auto format) {
    using Body = ColumnReduce<Job, decltype(format)>;
    Index width = 1;
    while (width * Body::lanes < std::min(shape[2], min_columns) || block_threads / width > max_threads_down)
      width *= 2;
    const Index packs = shape[0] * shape[2] / Body::lanes;
    const Index tiles = ceil_div(packs, width);
    const Index max_splits = rows / (block_threads / width * min_rows_per_thread);
    const Index splits = std::max<Index>(std::min(Queue::counter_count / tiles, max_splits), 1);
    const auto partials =
        splits > 1 ? device.memory().allocate(splits * packs * sizeof(typename Body::Totals)) : nullptr;
    launch(queue,
           Body{{},
                job,
                format,
                int(rows),
                int(packs),
                int(width),
                static_cast<typename Body::Totals*>(partials.get()),
                queue.counters()},
           tiles, splits);
  });
}

/// What jobs with plain sums have in common.
template <class T, int N>
struct Sums {
  using Total = Pack<T, N>;

  __device__ Total none() const { return {}; }
  __device__ Total merge(Total a, const Total& b) const {
    a += b;
    return a;
  }
};

}  // namespace graphdepth::cuda

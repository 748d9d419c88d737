#pragma once

#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/cuda/kernels/long_sum.cuh"
#include "graphdepth/backend/cuda/kernels/search.cuh"
#include "graphdepth/backend/kernels/csr.hpp"

// Gathers along the rows of a CSR matrix.
namespace graphdepth::cuda {

/// Reduces `term(format, row, entry, channel)` over each row's entries. A hub's row would keep one thread busy for
/// long, so a first pass reduces, in parallel, each aligned chunk of entries that lies within a single row.
template <class Term>
struct SegmentReduce {
  static constexpr int chunk_entries = 128;
  Term term;
  Reduction reduction;
  kernels::Csr matrix;
  int row_count, channels;
  float* partials;  ///< [chunks, channels]
  void* y;
  const void* appended;  ///< If not null, its row follows each result.
  bool is_first_pass;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps items) const {
    for (const int item : items) {
      if (!is_first_pass) {
        const int at = item * channels * (appended != nullptr ? 2 : 1) + channel;
        format.store(y, at, reduce(format, item, matrix.begin(item), matrix.begin(item + 1), channel));
        if (appended != nullptr) format.store(y, at + channels, format.load(appended, item * channels + channel));
        continue;
      }
      const int begin = item * chunk_entries;
      const int row = range_holding(begin, matrix.offsets, row_count);
      if (begin + chunk_entries <= matrix.begin(row + 1))
        store_pack(partial(item, channel), reduce(format, row, begin, begin + chunk_entries, channel));
    }
  }

  __device__ float* partial(int chunk, int channel) const { return partials + (Index{chunk} * channels + channel); }

  template <class Format>
  __device__ typename Format::Floats reduce(Format format, int row, int begin, int end, int channel) const {
    typename Format::Floats extreme{};
    LongSum<Format::lanes> sum;
    for (int at = begin; at < end;) {
      const bool is_chunk = !is_first_pass && at % chunk_entries == 0 && end - at >= chunk_entries;
      const auto values =
          is_chunk ? load_pack<Format::lanes>(partial(at / chunk_entries, channel)) : term(format, row, at, channel);
      if (reduction == Reduction::sum) {
        sum.add(values);
      } else {
        for (int i = 0; i < Format::lanes; ++i)
          extreme[i] = at == begin ? values[i] : element::combine(reduction, extreme[i], values[i]);
      }
      at += is_chunk ? chunk_entries : 1;
    }
    return reduction == Reduction::sum ? sum.total() : extreme;
  }
};

template <class Term>
void segment_reduce(Queue& queue, const Packing& packing, Reduction reduction, const op::Csr& matrix, const View& y,
                    const Term& term, const View& appended = {}) {
  constexpr Index chunk_entries = SegmentReduce<Term>::chunk_entries;
  const Index channels = (appended ? appended : y).shape().elements(1);
  const bool has_no_hub = !matrix.offsets || (matrix.max_row_entries > 0 && matrix.max_row_entries < chunk_entries);
  const Index chunks = has_no_hub ? 0 : matrix.entries / chunk_entries;
  const View partials = View::allocate(y.device(), DType::float32, {chunks, channels});
  SegmentReduce<Term> job{term,          reduction,       kernels::Csr(matrix),
                          int(y.dim(0)), int(channels),   partials.data<float>(),
                          y.data(),      appended.data(), true};
  for_each_channel_pack(queue, packing, chunks, channels, job);
  job.is_first_pass = false;
  for_each_channel_pack(queue, packing, y.dim(0), channels, job);
}

struct WeightedMessage {
  kernels::Csr matrix;
  const void* x;
  const float* weights;
  const int* column_offsets;
  int heads, width;
  bool mean;

  template <class Format>
  __device__ typename Format::Floats operator()(Format format, int row, int at, int channel) const {
    const int column = matrix.column(at);
    auto values = format.load(x, column * heads * width + channel);
    float weight = weights != nullptr ? weights[matrix.entry_id(at) * heads + channel / width] : 1;
    if (mean) weight /= float(matrix.begin(row + 1) - matrix.begin(row));
    if (column_offsets != nullptr) weight /= float(column_offsets[column + 1] - column_offsets[column]);
    for (float& value : values.lane) value *= weight;
    return values;
  }
};

void run(Queue& queue, const op::Aggregate& call) {
  const View& y = call.y;
  segment_reduce(queue, Packing::of({y, call.x}), call.reduction, call.matrix, y,
                 WeightedMessage{kernels::Csr(call.matrix), call.x.data(), call.weights.data<float>(),
                                 call.column_offsets.data<int>(), int(y.dim(1)), int(call.x.dim(2)), call.mean},
                 call.append_self ? call.x : View());
}

/// A thread for each head of each entry.
template <class Format>
struct Sddmm {
  Format format;
  kernels::Csr matrix;
  const void *a, *b;
  float* y;
  int rows, heads, width;

  __device__ void operator()(int item) const {
    const int at = item / heads;
    const int head = item % heads;
    const int row = range_holding(at, matrix.offsets, rows);
    float sum = 0;
    for (const int channel : Steps(0, width, Format::lanes)) {
      const auto left = format.load(a, (row * heads + head) * width + channel);
      const auto right = format.load(b, (matrix.column(at) * heads + head) * width + channel);
      for (int i = 0; i < Format::lanes; ++i) sum += left[i] * right[i];
    }
    y[matrix.entry_id(at) * heads + head] = sum;
  }
};

void run(Queue& queue, const op::Sddmm& call) {
  const View& a = call.a;
  with_format(Packing::of({a, call.b}), [&](auto format) {
    thread_each(queue, call.matrix.entries * a.dim(1),
                Sddmm<decltype(format)>{format, kernels::Csr(call.matrix), a.data(), call.b.data(),
                                        call.y.data<float>(), int(a.dim(0)), int(a.dim(1)), int(a.dim(2))});
  });
}

struct MatchingMessage {
  kernels::Csr matrix;
  const void *own, *other, *x;
  int channels;

  template <class Format>
  __device__ typename Format::Floats operator()(Format format, int row, int at, int channel) const {
    using Floats = typename Format::Floats;
    const int from = matrix.column(at) * channels + channel;
    const Floats wanted = format.load(own, row * channels + channel);
    const Floats found = format.load(other, from);
    Floats terms = x != nullptr ? format.load(x, from) : Floats::filled(1);
    for (int i = 0; i < Format::lanes; ++i) terms[i] = found[i] == wanted[i] ? terms[i] : 0;
    return terms;
  }
};

void run(Queue& queue, const op::AggregateTies& call) {
  segment_reduce(queue, Packing::of({call.y, call.own, call.other, call.x}), Reduction::sum, call.matrix, call.y,
                 MatchingMessage{kernels::Csr(call.matrix), call.own.data(), call.other.data(), call.x.data(),
                                 int(call.y.dim(1))});
}

}  // namespace graphdepth::cuda

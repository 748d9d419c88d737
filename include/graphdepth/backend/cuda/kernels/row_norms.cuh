#pragma once

#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/element.cuh"

// Softmax and layer norm. A warp reads its row several times, the later ones from the cache.
namespace graphdepth::cuda {

/// The sum of `term(value)` over the `channels` elements of x from `start` on, in every thread of a warp.
template <class Format, class Term>
__device__ float row_sum(Format format, const void* x, int start, int channels, Term term) {
  float sum = 0;
  for (const int channel : warp_range(format, channels)) {
    for (const float value : format.load(x, start + channel).lane) sum += term(value);
  }
  return warp_sum(sum);
}

struct Softmax {
  const void* x;
  void* y;
  int channels;
  bool logarithm;

  template <class Format>
  __device__ void operator()(Format format, int row) const {
    const int start = row * channels;
    float peak = -INFINITY;
    for (const int channel : warp_range(format, channels)) {
      for (const float value : format.load(x, start + channel).lane) peak = fmaxf(peak, value);
    }
    peak = warp_combine(peak, [](float a, float b) { return fmaxf(a, b); });
    const float sum = row_sum(format, x, start, channels, [&](float value) { return expf(value - peak); });
    for (const int channel : warp_range(format, channels)) {
      auto values = format.load(x, start + channel);
      for (float& value : values.lane) value = logarithm ? value - peak - logf(sum) : expf(value - peak) / sum;
      format.store(y, start + channel, values);
    }
  }
};

void run(Queue& queue, const op::Softmax& call) {
  warp_each(queue, Packing::of({call.x, call.y}), call.x.rows(),
            Softmax{call.x.data(), call.y.data(), int(call.x.dim(-1)), call.logarithm});
}

struct RowStatistics {
  float mean, inverse_std;

  template <class Format>
  __device__ static RowStatistics of(Format format, const void* x, int start, int channels, float epsilon) {
    const float mean = row_sum(format, x, start, channels, [](float value) { return value; }) / float(channels);
    const float squares =
        row_sum(format, x, start, channels, [&](float value) { return (value - mean) * (value - mean); });
    return {mean, rsqrtf(squares / float(channels) + epsilon)};
  }
  __device__ float standardise(float value) const { return (value - mean) * inverse_std; }
};

struct LayerNorm {
  const void* x;
  const float *scale, *shift;
  void* y;
  int channels;
  float epsilon;

  template <class Format>
  __device__ void operator()(Format format, int row) const {
    const int start = row * channels;
    const auto statistics = RowStatistics::of(format, x, start, channels, epsilon);
    for (const int channel : warp_range(format, channels)) {
      auto values = format.load(x, start + channel);
      for (int i = 0; i < Format::lanes; ++i) {
        values[i] = statistics.standardise(values[i]) * scale[channel + i] + shift[channel + i];
      }
      format.store(y, start + channel, values);
    }
  }
};

void run(Queue& queue, const op::LayerNorm& call) {
  warp_each(queue, Packing::of({call.x, call.y}), call.x.rows(),
            LayerNorm{call.x.data(), call.scale.data<float>(), call.shift.data<float>(), call.y.data(),
                      int(call.x.dim(-1)), float(call.epsilon)});
}

/// One pass along the rows, which leaves their statistics for one down the columns.
struct LayerNormGradient : Sums<float, 2> {
  const void *dy, *x;
  const float* scale;
  void* dx;
  float *dscale, *dshift;
  RowStatistics* row_statistics;
  int channels;
  float epsilon;

  template <class Format>
  __device__ void operator()(Format format, int row) const {
    const int start = row * channels;
    const auto statistics = RowStatistics::of(format, x, start, channels, epsilon);
    if (warp_lane() == 0) row_statistics[row] = statistics;
    float mean_dy = 0;
    float mean_dy_xhat = 0;
    for (const int channel : warp_range(format, channels)) {
      const auto gradient = format.load(dy, start + channel);
      const auto inputs = format.load(x, start + channel);
      for (int i = 0; i < Format::lanes; ++i) {
        mean_dy += gradient[i] * scale[channel + i];
        mean_dy_xhat += gradient[i] * scale[channel + i] * statistics.standardise(inputs[i]);
      }
    }
    mean_dy = warp_sum(mean_dy) / float(channels);
    mean_dy_xhat = warp_sum(mean_dy_xhat) / float(channels);
    for (const int channel : warp_range(format, channels)) {
      auto gradient = format.load(dy, start + channel);
      const auto inputs = format.load(x, start + channel);
      for (int i = 0; i < Format::lanes; ++i) {
        const float indirect = mean_dy + mean_dy_xhat * statistics.standardise(inputs[i]);
        gradient[i] = (gradient[i] * scale[channel + i] - indirect) * statistics.inverse_std;
      }
      format.store(dx, start + channel, gradient);
    }
  }

  template <class Format>
  __device__ void add(Format format, int channel, Steps rows, Pack<Total, Format::lanes>& totals) const {
    for (const int row : rows) {
      const auto gradient = format.load(dy, row * channels + channel);
      const auto inputs = format.load(x, row * channels + channel);
      for (int i = 0; i < Format::lanes; ++i) {
        totals[i] = merge(totals[i], {{gradient[i], gradient[i] * row_statistics[row].standardise(inputs[i])}});
      }
    }
  }

  __device__ void finish(int channel, const Total& total) const {
    dshift[channel] = total[0];
    dscale[channel] = total[1];
  }
};

void run(Queue& queue, const op::LayerNormGradient& call) {
  const View& x = call.x;
  const Packing packing = Packing::of({x, call.dy, call.dx});
  const View statistics = View::allocate(x.device(), DType::float32, {x.rows(), 2});
  const LayerNormGradient job{{},
                              call.dy.data(),
                              x.data(),
                              call.scale.data<float>(),
                              call.dx.data(),
                              call.dscale.data<float>(),
                              call.dshift.data<float>(),
                              statistics.data<RowStatistics>(),
                              int(x.dim(-1)),
                              float(call.epsilon)};
  warp_each(queue, packing, x.rows(), job);
  reduce_columns(queue, x.device(), packing, {1, x.rows(), x.dim(-1)}, job);
}

}  // namespace graphdepth::cuda

#pragma once

#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/kernels/running_statistics.hpp"

namespace graphdepth::cuda {

/// Welford's method, which unlike a sum of squares survives a mean far from zero.
struct BatchStatistics {
  struct Total {
    float count, mean, squared_deviations;
  };
  const void* x;
  float *mean, *variance, *running_mean, *running_variance;
  int row_count, channels;
  float momentum;

  __device__ Total none() const { return {}; }

  template <class Format>
  __device__ void add(Format format, int channel, Steps rows, Pack<Total, Format::lanes>& totals) const {
    float count = 0;
#pragma unroll 4
    for (const int row : rows) {
      const auto values = format.load(x, row * channels + channel);
      const float weight = __fdividef(1, ++count);
      for (int i = 0; i < Format::lanes; ++i) {
        const float deviation = values[i] - totals[i].mean;
        totals[i].count = count;
        totals[i].mean += deviation * weight;
        totals[i].squared_deviations += deviation * (values[i] - totals[i].mean);
      }
    }
  }

  __device__ Total merge(const Total& a, const Total& b) const {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const float weight = __fdividef(b.count, a.count + b.count);
    const float apart = b.mean - a.mean;
    return {a.count + b.count, a.mean + apart * weight,
            a.squared_deviations + b.squared_deviations + apart * apart * a.count * weight};
  }

  __device__ void finish(int channel, const Total& total) const {
    const float biased_variance = total.squared_deviations / float(row_count);
    mean[channel] = total.mean;
    variance[channel] = biased_variance;
    kernels::update_running_statistics(total.mean, biased_variance, row_count, momentum, running_mean[channel],
                                       running_variance[channel]);
  }
};

void run(Queue& queue, const op::BatchStatistics& call) {
  const View& x = call.x;
  reduce_columns(
      queue, x.device(), Packing::of({x}), {1, x.rows(), x.dim(-1)},
      BatchStatistics{x.data(), call.mean.data<float>(), call.variance.data<float>(), call.running_mean.data<float>(),
                      call.running_variance.data<float>(), int(x.rows()), int(x.dim(-1)), float(call.momentum)});
}

/// Each channel's statistics, as the kernels that use them see them.
struct ChannelStatistics {
  const float *mean, *variance, *scale;
  float epsilon;

  template <class Call>
  static ChannelStatistics of(const Call& call) {
    return {call.mean.template data<float>(), call.variance.template data<float>(), call.scale.template data<float>(),
            float(call.epsilon)};
  }
  __device__ float inverse_std(int channel) const { return rsqrtf(variance[channel] + epsilon); }
  __device__ float gain(int channel) const { return scale[channel] * inverse_std(channel); }
};

struct BatchNorm {
  const void *x, *residual;
  void* y;
  ChannelStatistics norm;
  const float* shift;
  int channels;
  bool relu;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    using Floats = typename Format::Floats;
    Floats mean, gain, offset;
    for (int i = 0; i < Format::lanes; ++i) {
      mean[i] = norm.mean[channel + i];
      gain[i] = norm.gain(channel + i);
      offset[i] = shift[channel + i];
    }
    for (const int row : rows) {
      const int at = row * channels + channel;
      Floats values = format.load(x, at);
      const Floats added = format.load(residual != nullptr ? residual : x, at);  // No branch: the loads overlap.
      for (int i = 0; i < Format::lanes; ++i) {
        const float value = (values[i] - mean[i]) * gain[i] + offset[i] + (residual != nullptr ? added[i] : 0);
        values[i] = relu ? element::relu(value) : value;
      }
      format.store(y, at, values);
    }
  }
};

void run(Queue& queue, const op::BatchNorm& call) {
  for_each_channel_pack(queue, Packing::of({call.x, call.residual, call.y}), call.x.rows(), call.x.dim(-1),
                        BatchNorm{call.x.data(), call.residual.data(), call.y.data(), ChannelStatistics::of(call),
                                  call.shift.data<float>(), int(call.x.dim(-1)), call.relu});
}

/// The two passes of the gradient: totals over the rows, which are the parameters' gradients, and then each element.
struct BatchNormGradient : Sums<float, 2> {
  const void *dy, *x, *y;
  void *dx, *dresidual;
  ChannelStatistics norm;
  float *dscale, *dshift;
  int channels;
  float inverse_count;  ///< How much one row moves the statistics: 1 / rows, or 0 if they are constants.

  template <class Format>
  __device__ typename Format::Floats before_relu(Format format, int at) const {
    auto gradient = format.load(dy, at);
    const auto result = format.load(y != nullptr ? y : dy, at);  // No branch: the loads overlap.
    for (int i = 0; i < Format::lanes; ++i) {
      if (y != nullptr) gradient[i] = element::relu_gradient(gradient[i], result[i]);
    }
    return gradient;
  }

  template <class Format>
  __device__ void add(Format format, int channel, Steps rows, Pack<Total, Format::lanes>& totals) const {
    typename Format::Floats mean;
    for (int i = 0; i < Format::lanes; ++i) mean[i] = norm.mean[channel + i];
    for (const int row : rows) {
      const auto inputs = format.load(x, row * channels + channel);
      const auto gradient = before_relu(format, row * channels + channel);
      for (int i = 0; i < Format::lanes; ++i) {
        totals[i] = merge(totals[i], {{gradient[i], gradient[i] * (inputs[i] - mean[i])}});
      }
    }
  }

  __device__ void finish(int channel, const Total& total) const {
    dshift[channel] = total[0];
    dscale[channel] = total[1] * norm.inverse_std(channel);
  }

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    typename Format::Floats mean, gain, mean_dy, mean_dy_xhat;
    for (int i = 0; i < Format::lanes; ++i) {
      mean[i] = norm.mean[channel + i];
      gain[i] = norm.gain(channel + i);
      mean_dy[i] = dshift[channel + i] * inverse_count;
      mean_dy_xhat[i] = dscale[channel + i] * inverse_count * norm.inverse_std(channel + i);
    }
    for (const int row : rows) {
      const int at = row * channels + channel;
      const auto inputs = format.load(x, at);
      auto gradient = before_relu(format, at);
      if (dresidual != nullptr) format.store(dresidual, at, gradient);
      for (int i = 0; i < Format::lanes; ++i) {
        if (inverse_count != 0) gradient[i] -= mean_dy[i] + mean_dy_xhat[i] * (inputs[i] - mean[i]);
        gradient[i] *= gain[i];
      }
      format.store(dx, at, gradient);
    }
  }
};

void run(Queue& queue, const op::BatchNormGradient& call) {
  const View& x = call.x;
  const Packing packing = Packing::of({x, call.dy, call.y, call.dx, call.dresidual});
  const BatchNormGradient job{{},
                              call.dy.data(),
                              x.data(),
                              call.y.data(),
                              call.dx.data(),
                              call.dresidual.data(),
                              ChannelStatistics::of(call),
                              call.dscale.data<float>(),
                              call.dshift.data<float>(),
                              int(x.dim(-1)),
                              call.batch_statistics ? 1 / float(x.rows()) : 0};
  reduce_columns(queue, x.device(), packing, {1, x.rows(), x.dim(-1)}, job);
  for_each_channel_pack(queue, packing, x.rows(), x.dim(-1), job);
}

}  // namespace graphdepth::cuda

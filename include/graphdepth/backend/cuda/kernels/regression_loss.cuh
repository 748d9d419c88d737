#pragma once

#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"
#include "graphdepth/backend/kernels/regression_loss.hpp"

namespace graphdepth::cuda {

template <class Call>
kernels::RegressionLossPixels<float> loss_terms(const Call& call) {
  const View& prediction = call.prediction;
  return {prediction.data<float>(),
          call.log_scale.template data<float>(),
          call.target.template data<float>(),
          prediction.dim(1),
          prediction.dim(2),
          float(call.weights.absolute),
          float(call.weights.gradient),
          float(call.weights.uncertainty)};
}

struct RegressionLoss : Sums<double, 2> {
  kernels::RegressionLossPixels<float> terms;
  Pixels pixels;
  float *total, *valid;

  __device__ void add(SingleFloats /*format*/, int /*column*/, Steps rows, Pack<Total, 1>& totals) const {
    for (const int at : rows) {
      const Pixel pixel = pixels.pixel(at);
      if (terms.valid(at)) totals[0] = merge(totals[0], {{terms.loss(at, pixel.y, pixel.x), 1}});
    }
  }

  __device__ void finish(int /*column*/, const Total& sums) const {
    *total = float(sums[0]);
    *valid = float(sums[1]);
  }
};

void run(Queue& queue, const op::RegressionLoss& call) {
  reduce_columns(
      queue, call.prediction.device(), SingleFloats{}, {1, call.prediction.size(), 1},
      RegressionLoss{
          {}, loss_terms(call), Pixels(call.prediction), call.total.data<float>(), call.valid.data<float>()});
}

struct RegressionLossGradient {
  kernels::RegressionLossPixels<float> terms;
  Pixels pixels;
  const float* dtotal;
  float *dprediction, *dlog_scale;

  __device__ void operator()(int at) const {
    const Pixel pixel = pixels.pixel(at);
    const auto derivatives = terms.derivatives(at, pixel.y, pixel.x);
    dprediction[at] = *dtotal * derivatives.prediction;
    dlog_scale[at] = *dtotal * derivatives.log_scale;
  }
};

void run(Queue& queue, const op::RegressionLossGradient& call) {
  thread_each(queue, call.prediction.size(),
              RegressionLossGradient{loss_terms(call), Pixels(call.prediction), call.dtotal.data<float>(),
                                     call.dprediction.data<float>(), call.dlog_scale.data<float>()});
}

}  // namespace graphdepth::cuda

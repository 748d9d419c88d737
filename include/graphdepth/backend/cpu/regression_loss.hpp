#pragma once

#include "graphdepth/backend/cpu/geometry.hpp"
#include "graphdepth/backend/kernels/regression_loss.hpp"
#include "graphdepth/ops/list.hpp"

namespace graphdepth::cpu {

template <class Real, class Call>
kernels::RegressionLossPixels<Real> loss_pixels(const Call& call) {
  return {call.prediction.template data<Real>(),
          call.log_scale.template data<Real>(),
          call.target.template data<Real>(),
          call.prediction.dim(1),
          call.prediction.dim(2),
          Real(call.weights.absolute),
          Real(call.weights.gradient),
          Real(call.weights.uncertainty)};
}

template <class Real>
void regression_loss(const op::RegressionLoss& call) {
  struct Sums {
    double total, valid;
  };
  const auto pixels = loss_pixels<Real>(call);
  const Index lines = call.prediction.dim(0) * pixels.height;
  const Buffer<Sums> by_line(lines);
  parallel_for(lines, 16 * pixels.width, [&](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      Sums sums{};
      for (Index x = 0, y = line % pixels.height, at = line * pixels.width; x < pixels.width; ++x, ++at) {
        if (pixels.valid(at)) sums = {sums.total + pixels.loss(at, y, x), sums.valid + 1};
      }
      by_line[line] = sums;
    }
  });
  Sums all{};
  for (Index line = 0; line < lines; ++line) all = {all.total + by_line[line].total, all.valid + by_line[line].valid};
  *call.total.data<Real>() = Real(all.total);
  *call.valid.data<Real>() = Real(all.valid);
}

template <class Real>
void regression_loss(const op::RegressionLossGradient& call) {
  const auto pixels = loss_pixels<Real>(call);
  const Real scale = *call.dtotal.data<Real>();
  Real* const dprediction = call.dprediction.data<Real>();
  Real* const dlog_scale = call.dlog_scale.data<Real>();
  parallel_for(call.prediction.dim(0) * pixels.height, 16 * pixels.width, [=](Index begin, Index end) {
    for (Index line = begin; line < end; ++line) {
      for (Index x = 0, y = line % pixels.height, at = line * pixels.width; x < pixels.width; ++x, ++at) {
        const auto derivatives = pixels.derivatives(at, y, x);
        dprediction[at] = scale * derivatives.prediction;
        dlog_scale[at] = scale * derivatives.log_scale;
      }
    }
  });
}

}  // namespace graphdepth::cpu

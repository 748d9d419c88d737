#pragma once

#include "graphdepth/backend/cuda/kernels/any_elements.cuh"
#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/kernels/group_norm.hpp"

// Each direction sums the channels of every image, joins those of a group, and then maps the elements.
namespace graphdepth::cuda {

/// A column is a channel of an image, and a group is numbered through all images.
struct GroupedMap {
  AnyElements<float> x;
  const float* scale;
  kernels::GroupStatistics<float>* statistics;
  int pixels, channels, width;

  template <class Call>
  explicit GroupedMap(const Call& call)
      : x(call.x),
        scale(call.scale.template data<float>()),
        statistics(call.statistics.template data<kernels::GroupStatistics<float>>()),
        pixels(int(call.x.dim(1))),
        channels(int(call.x.dim(2))),
        width(channels / int(call.statistics.dim(1))) {}

  __device__ int offset(int column, int pixel) const {
    return (column / channels * pixels + pixel) * channels + column % channels;
  }
  __device__ int group_at(int at) const { return (at / channels / pixels * channels + at % channels) / width; }
};

/// Squares about the first pixel give the variance in one pass with little cancellation.
struct ImageMoments : Sums<float, 2> {
  GroupedMap map;
  float *means, *variances;

  __device__ void add(SingleFloats /*format*/, int column, Steps rows, Pack<Total, 1>& totals) const {
    const float origin = map.x[map.offset(column, 0)];
    for (const int row : rows) {
      const float apart = map.x[map.offset(column, row)] - origin;
      totals[0] += {{apart, apart * apart}};
    }
  }
  __device__ void finish(int column, const Total& total) const {
    const float drift = total[0] / float(map.pixels);
    means[column] = map.x[map.offset(column, 0)] + drift;
    variances[column] = element::relu(total[1] / float(map.pixels) - drift * drift);
  }
};

struct JoinMoments {
  ImageMoments moments;
  double epsilon;

  __device__ void operator()(int group) const {
    const int first = group * moments.map.width;
    moments.map.statistics[group] = kernels::GroupStatistics<float>::of(
        moments.means + first, moments.variances + first, moments.map.width, epsilon);
  }
};

struct GroupNorm {
  GroupedMap map;
  const float* shift;
  AnyElements<float> y;
  bool relu;

  __device__ void operator()(int at) const {
    const auto [mean, inverse_std] = map.statistics[map.group_at(at)];
    const float value = (map.x[at] - mean) * inverse_std * map.scale[at % map.channels] + shift[at % map.channels];
    y.store(at, relu ? element::relu(value) : value);
  }
};

void run(Queue& queue, const op::GroupNorm& call) {
  const Index columns = call.x.dim(0) * call.x.dim(2);
  const View scratch = View::allocate(call.x.device(), DType::float32, {2, columns});
  const ImageMoments moments{{}, GroupedMap(call), scratch.data<float>(), scratch.data<float>() + columns};
  reduce_columns(queue, call.x.device(), SingleFloats{}, call.x.shape(), moments);
  thread_each(queue, call.statistics.rows(), JoinMoments{moments, call.epsilon});
  thread_each(queue, call.y.size(), GroupNorm{moments.map, call.shift.data<float>(), call.y, call.relu});
}

struct ImageGradientSums : Sums<float, 2> {
  GroupedMap map;
  AnyElements<float> dy, y;
  float *dscale, *dshift;

  __device__ float gradient(int at) const { return y.data != nullptr ? element::relu_gradient(dy[at], y[at]) : dy[at]; }

  __device__ void add(SingleFloats /*format*/, int column, Steps rows, Pack<Total, 1>& totals) const {
    const float mean = map.statistics[column / map.width].mean;
    for (const int row : rows) {
      const int at = map.offset(column, row);
      totals[0] += {{gradient(at), gradient(at) * (map.x[at] - mean)}};
    }
  }
  __device__ void finish(int column, const Total& total) const {
    dshift[column] = total[0];
    dscale[column] = total[1] * map.statistics[column / map.width].inverse_std;
  }
};

struct JoinGradientSums {
  ImageGradientSums sums;
  kernels::GroupCorrection<float>* corrections;

  __device__ void operator()(int group) const {
    const GroupedMap& map = sums.map;
    const int first = group * map.width;
    corrections[group] =
        kernels::GroupCorrection<float>::of(map.scale + first % map.channels, sums.dscale + first, sums.dshift + first,
                                            map.width, map.pixels, map.statistics[group].inverse_std);
  }
};

struct GroupNormGradient {
  JoinGradientSums joined;
  AnyElements<float> dx;

  __device__ void operator()(int at) const {
    const GroupedMap& map = joined.sums.map;
    const auto [mean, inverse_std] = map.statistics[map.group_at(at)];
    const auto [offset, slope] = joined.corrections[map.group_at(at)];
    dx.store(at, joined.sums.gradient(at) * map.scale[at % map.channels] * inverse_std - offset -
                     slope * (map.x[at] - mean));
  }
};

void run(Queue& queue, const op::GroupNormGradient& call) {
  const View corrections = View::allocate(call.x.device(), DType::float32, call.statistics.shape());
  const JoinGradientSums joined{
      {{}, GroupedMap(call), call.dy, call.y, call.dscale.data<float>(), call.dshift.data<float>()},
      corrections.data<kernels::GroupCorrection<float>>()};
  reduce_columns(queue, call.x.device(), SingleFloats{}, call.x.shape(), joined.sums);
  thread_each(queue, call.statistics.rows(), joined);
  thread_each(queue, call.dx.size(), GroupNormGradient{joined, call.dx});
}

}  // namespace graphdepth::cuda

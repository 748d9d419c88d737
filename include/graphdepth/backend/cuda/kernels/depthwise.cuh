#pragma once

#include "graphdepth/backend/cuda/kernels/any_elements.cuh"
#include "graphdepth/backend/cuda/kernels/column_reduce.cuh"
#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"

namespace graphdepth::cuda {

struct DepthwiseConv2d {
  AnyElements<float> x, weight, bias, y;
  Pixels inputs, outputs;
  Window window;
  bool transposed, relu;

  __device__ void operator()(int at) const {
    const int channel = at % outputs.channels;
    const Pixel pixel = outputs.pixel(at / outputs.channels);
    float sum = bias.data != nullptr ? bias[channel] : 0;
    for (int down = 0; down < window.rows.size; ++down) {
      const Index from_y = window.rows.source(pixel.y, down, inputs.height, transposed);
      for (int right = 0; right < window.columns.size && from_y >= 0; ++right) {
        const Index from_x = window.columns.source(pixel.x, right, inputs.width, transposed);
        if (from_x < 0) continue;
        sum += x[inputs.offset(pixel.image, from_y, from_x, channel)] *
               weight[channel * window.taps() + down * window.columns.size + right];
      }
    }
    y.store(at, relu ? element::relu(sum) : sum);
  }
};

void run(Queue& queue, const op::DepthwiseConv2d& call) {
  thread_each(queue, call.y.size(),
              DepthwiseConv2d{call.x, call.weight, call.bias, call.y, Pixels(call.x), Pixels(call.y), call.window,
                              call.transposed, call.relu});
}

/// Its columns are [taps, channels], and its rows the pixels of dy.
struct DepthwiseWeightGradient : Sums<float, 1> {
  AnyElements<float> x, dy, dweight;
  Pixels inputs, outputs;
  Window window;

  __device__ void add(SingleFloats /*format*/, int column, Steps rows, Pack<Total, 1>& totals) const {
    const int channel = column % inputs.channels;
    const int down = column / inputs.channels / int(window.columns.size);
    const int right = column / inputs.channels % int(window.columns.size);
    for (const int row : rows) {
      const Pixel pixel = outputs.pixel(row);
      const Index from_y = window.rows.input(pixel.y, down);
      const Index from_x = window.columns.input(pixel.x, right);
      if (!inputs.contains(from_y, from_x)) continue;
      totals[0][0] += x[inputs.offset(pixel.image, from_y, from_x, channel)] * dy[row * outputs.channels + channel];
    }
  }
  __device__ void finish(int column, const Total& total) const {
    dweight.store(column % inputs.channels * window.taps() + column / inputs.channels, total[0]);
  }
};

void run(Queue& queue, const op::DepthwiseWeightGradient& call) {
  reduce_columns(
      queue, call.x.device(), SingleFloats{}, {call.window.taps(), call.dy.rows(), call.dy.dim(3)},
      DepthwiseWeightGradient{{}, call.x, call.dy, call.dweight, Pixels(call.x), Pixels(call.dy), call.window});
}

}  // namespace graphdepth::cuda

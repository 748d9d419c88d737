#pragma once

#include "graphdepth/backend/cpu/copy.hpp"
#include "graphdepth/backend/cpu/parallel.hpp"
#include "graphdepth/ops/prepare_image.hpp"
#include "graphdepth/vision/resample.hpp"

namespace graphdepth::cpu {

inline void compute(const op::PrepareImage& call) {
  const auto& [first, second, third] = call.planes;
  const ImageView image{.pixels = first.data<std::uint8_t>(),
                        .height = call.height(),
                        .width = call.width(),
                        .format = call.format,
                        .row_stride = first.strides()[0],
                        .encoding = call.encoding,
                        .chroma = {second.data<std::uint8_t>(), third.data<std::uint8_t>()},
                        .chroma_stride = second ? second.strides()[0] : 0};
  const Index height = call.y.dim(0);
  const Resampler resampler(image, {0, 0, double(image.height), double(image.width)}, height, call.y.dim(1),
                            call.colours);
  const bool direct = call.y.dtype() == DType::float32;
  const View floats = direct ? call.y : View::allocate(call.y.device(), DType::float32, call.y.shape());
  parallel_for(height, (call.planes[0].size() + call.y.size()) / height,
               [&](Index begin, Index end) { resampler.write_rows(begin, end, floats.data<float>()); });
  if (!direct) copy({floats, call.y});
}

}  // namespace graphdepth::cpu

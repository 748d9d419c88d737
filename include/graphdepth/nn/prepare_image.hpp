#pragma once

#include <algorithm>
#include <cstdlib>

#include "graphdepth/tensor/launch.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth::detail {

/// An image's planes in a device's memory, ready to become a network's input.
class DeviceImage {
 public:
  enum class Pixels : std::uint8_t { on_device, on_host };

  [[gnu::cold, gnu::noinline]] DeviceImage(const ImageView& image, const Device& device,
                                           Pixels pixels = Pixels::on_device)
      : call_{{}, {}, image.format, image.encoding, imagenet_colours} {
    for (int i = 0; i < plane_count(image.format); ++i) {
      const auto [top, rows, row_bytes, stride] = image.plane(i);
      const Index before_top = std::max<Index>(0, (1 - rows) * stride);
      const Shape bytes{(rows - 1) * std::abs(stride) + row_bytes};
      const View whole = pixels == Pixels::on_host ? uploaded(device, DType::uint8, bytes, top - before_top)
                                                   : View::borrow(top - before_top, device, DType::uint8, bytes);
      call_.planes[i] = whole.restrided({rows, row_bytes}, {stride, 1}, before_top);
    }
  }

  /// Fills y [height, width, 3] with the resized image, normalised as for ImageNet.
  void prepare_into(const View& y) const {
    op::PrepareImage call = call_;
    call.y = y;
    launch(call);
  }

 private:
  op::PrepareImage call_;
};

}  // namespace graphdepth::detail

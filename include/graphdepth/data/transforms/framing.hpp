#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/data/transforms/augmentation.hpp"
#include "graphdepth/data/transforms/border.hpp"
#include "graphdepth/data/transforms/tone_curve.hpp"
#include "graphdepth/io/stored_depth.hpp"
#include "graphdepth/models/lens.hpp"
#include "graphdepth/vision/bilinear.hpp"
#include "graphdepth/vision/resample.hpp"

namespace graphdepth {

/// A network's input and its range of targets.
struct InputSpec {
  Lens lens;
  double max_depth = 10;  ///< A target beyond it is out of the network's reach, and is masked.
  ColourScale colours = imagenet_colours;
};

/// One augmented view of a sample at the network's input size. It borrows the sample.
class AugmentedView {
 public:
  AugmentedView(const Sample& sample, const InputSpec& spec, const AugmentParams& params)
      : sample_(&sample),
        spec_(spec),
        params_(params),
        size_(sample.size()),
        input_(spec.lens.input),
        usable_(inside_border(sample.image)),
        window_(choose_window()),
        cosine_(std::cos(params.radians)),
        sine_(std::sin(params.radians)) {}

  /// The view's focal length over the trained one. Zooming in by z looks the same as coming z times nearer.
  double focal_ratio() const {
    const Lens& lens = spec_.lens;
    const double magnification = input_.area() / (window_.height * window_.width);
    const double zoom = std::sqrt(magnification * size_.area() / lens.input_size_for(size_).area());
    return zoom * (lens.takes_focal() && sample_->camera.focal ? lens.depth_scale(size_, *sample_->camera.focal) : 1);
  }

  /// The camera of the view. The rotation counts as a roll of that camera.
  Camera camera() const {
    const Point centre = sample_->camera.centre();
    const double rows = double(input_.height) / window_.height;
    const double columns = double(input_.width) / window_.width;
    const double y = (centre.y - window_.top) * rows - double(input_.height) / 2;
    const double x = (centre.x - window_.left) * columns - double(input_.width) / 2;
    const Point principal_point{double(input_.width) / 2 + (x * cosine_ + y * sine_) * (params_.mirrored ? -1 : 1),
                                double(input_.height) / 2 + y * cosine_ - x * sine_};
    return {input_, sample_->camera.focal.transform([&](double focal) { return focal * columns; }), principal_point,
            rows / columns};
  }

  /// Fills [height, width, 3]. Corners that a rotation takes out of the view repeat its edge.
  void write_image(float* image) const {
    std::vector<float> resized(input_.height * input_.width * 3);
    Resampler(sample_->image, window_, input_.height, input_.width).write_rows(0, input_.height, resized.data());
    const detail::ToneCurves curves(params_, spec_.colours);
    for_each_pixel([&, to = image](double y, double x) mutable {
      to = std::ranges::copy(curves(detail::bilinear_colour(resized.data(), input_, y, x)), to).out;
    });
    if (params_.border > 0 && usable_.top > 0) paint_border(image);
  }

  /// Fills [height, width] with the network's target, or zero, and returns the number of valid pixels.
  /// Each takes the nearest stored depth, so no target is a blend of two surfaces or of depth and a hole.
  Index write_target(float* target) const {
    const FloatImage& depth = sample_->depth;
    const double rows = double(depth.height) / double(size_.height);
    const double columns = double(depth.width) / double(size_.width);
    const double row_step = window_.height / double(input_.height);
    const double column_step = window_.width / double(input_.width);
    const auto ratio = float(focal_ratio());
    Index valid = 0;
    for_each_pixel([&](double y, double x) {
      float metres = 0;
      if (y >= 0 && x >= 0 && y < double(input_.height) && x < double(input_.width)) {
        metres = depth(std::min(Index((window_.top + y * row_step) * rows), depth.height - 1),
                       std::min(Index((window_.left + x * column_step) * columns), depth.width - 1)) /
                 ratio;
      }
      const bool usable = is_valid_depth(metres) && metres <= spec_.max_depth;
      *target++ = usable ? metres : 0;
      valid += Index{usable};
    });
    return valid;
  }

 private:
  /// The zoom counts from the whole image, which is what a predictor sees, and the border only limits it.
  Region choose_window() const {
    const Size shape = spec_.lens.rule == LensRule::plain ? size_ : input_;
    const auto fit = [&](double height, double width) {
      return std::min(height / double(shape.height), width / double(shape.width));
    };
    const double scale =
        std::min(fit(double(size_.height), double(size_.width)) / params_.zoom, fit(usable_.height, usable_.width));
    const double height = std::min(scale * double(shape.height), usable_.height);
    const double width = std::min(scale * double(shape.width), usable_.width);
    return {usable_.top + params_.down * (usable_.height - height),
            usable_.left + params_.across * (usable_.width - width), height, width};
  }

  /// The border takes the colour of the image's corner.
  void paint_border(float* image) const {
    const auto coverage = [&](Index at, Index size, double before, double inside, Index whole) {
      const double scale = params_.border * double(size) / double(whole);
      const double end = double(size) - (double(whole) - before - inside) * scale;
      return float(std::clamp(std::min(double(at + 1) - before * scale, end - double(at)), 0.0, 1.0));
    };
    for (Index y = 0; y < input_.height; ++y) {
      const float of_row = coverage(y, input_.height, usable_.top, usable_.height, size_.height);
      for (Index x = 0; x < input_.width; ++x, image += 3) {
        const float clear = of_row * coverage(x, input_.width, usable_.left, usable_.width, size_.width);
        for (int c = 0; c < 3 && clear < 1; ++c) {
          const float blank = float(sample_->image.pixels[c]) * spec_.colours.scale[c] + spec_.colours.shift[c];
          image[c] = blank + clear * (image[c] - blank);
        }
      }
    }
  }

  /// Visits the output's pixels in order, with where each one's centre lies before the rotation and the mirror.
  template <class Visit>
  void for_each_pixel(Visit visit) const {
    const double middle_y = double(input_.height) / 2;
    const double middle_x = double(input_.width) / 2;
    for (Index row = 0; row < input_.height; ++row) {
      const double y = double(row) + 0.5 - middle_y;
      for (Index column = 0; column < input_.width; ++column) {
        const double x = (double(column) + 0.5 - middle_x) * (params_.mirrored ? -1 : 1);
        visit(middle_y + y * cosine_ + x * sine_, middle_x + x * cosine_ - y * sine_);
      }
    }
  }

  const Sample* sample_;
  InputSpec spec_;
  AugmentParams params_;
  Size size_, input_;
  Region usable_, window_;
  double cosine_, sine_;
};

}  // namespace graphdepth

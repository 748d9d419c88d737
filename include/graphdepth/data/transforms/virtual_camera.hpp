#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "graphdepth/data/sample.hpp"
#include "graphdepth/data/transforms/border.hpp"
#include "graphdepth/data/transforms/tone_curve.hpp"
#include "graphdepth/io/stored_depth.hpp"
#include "graphdepth/models/lens.hpp"
#include "graphdepth/vision/bilinear.hpp"
#include "graphdepth/vision/rotation.hpp"

namespace graphdepth {

/// A sample as another pinhole camera at the same place would see it: one with a longer lens, which is rolled and looks
/// at another part of the scene. The warp and the new depth are exact. It borrows the sample.
class VirtualCameraView {
 public:
  /// A sample with no focal length is taken to have the field of view of `lens`.
  VirtualCameraView(const Sample& sample, const Lens& lens, Size input, const AugmentParams& params)
      : sample_(&sample), source_(sample.camera), params_(params), usable_(inside_border(sample.image)) {
    if (!source_.focal) source_.focal = lens.assumed_focal(sample.size());
    // An unchanged view keeps the camera's blank border, since a predictor sees it.
    const bool is_plain = params.zoom == 1 && params.radians == 0;
    const Region room = is_plain ? Region{0, 0, double(sample.image.height), double(sample.image.width)} : usable_;
    const double step = std::min(room.height / double(input.height), room.width / double(input.width)) / params.zoom;
    const Point target{room.left + std::lerp(step * double(input.width) / 2,
                                             room.width - step * double(input.width) / 2, params.across),
                       room.top + std::lerp(step * double(input.height) / 2,
                                            room.height - step * double(input.height) / 2, params.down)};
    camera_ = {input, focal_of(source_) / step, {}, source_.aspect_ratio};
    if (is_plain) {
      camera_.principal_point = Point{double(input.width) / 2 + (source_.centre().x - target.x) / step,
                                      double(input.height) / 2 + (source_.centre().y - target.y) / step};
    } else {
      rotation_ = Rotation::towards(ray_through(source_, target), params.radians);
      for (int tries = 0; tries < 100 && !contains(room, footprint()); ++tries)
        camera_.focal = 1.03 * focal_of(camera_);
    }
  }

  /// After the mirror.
  Camera camera() const {
    Camera camera = camera_;
    if (params_.mirrored)
      camera.principal_point = Point{double(camera.picture.width) - camera.centre().x, camera.centre().y};
    return camera;
  }

  /// Fills [height, width, 3].
  void write_image(float* image, const ColourScale& colours) const {
    // Bilinear sampling would alias, so the footprint is first resized to the view's resolution.
    const Region region = clipped(footprint());
    const double density = focal_of(camera_) / focal_of(source_);
    const Size size{std::max<Index>(1, std::llround(region.height * density)),
                    std::max<Index>(1, std::llround(region.width * density))};
    std::vector<float> resized(size.height * size.width * 3);
    Resampler(sample_->image, region, size.height, size.width).write_rows(0, size.height, resized.data());
    const detail::ToneCurves curves(params_, colours);
    for_each_pixel([&](Point at, double /*z*/) {
      const std::array<float, 3> colour =
          detail::bilinear_colour(resized.data(), size, (at.y - region.top) / region.height * double(size.height),
                                  (at.x - region.left) / region.width * double(size.width));
      image = std::ranges::copy(curves(colour), image).out;
    });
  }

  /// Fills [height, width] with metres or zero, and `sky` as `MetricTargets` wants it. Returns the valid pixels' count.
  Index write_targets(float* depth, float* sky, bool is_metric) const {
    Index valid = 0;
    for_each_pixel([&](Point at, double z) {
      const bool inside = contains(usable_, {at.y, at.x, 0, 0});
      const bool has_mask = !sample_->sky.values.empty();
      const bool is_sky = inside && has_mask && nearest(sample_->sky, at) > 0;
      const float metres = inside && !is_sky ? float(nearest(sample_->depth, at) / z) : 0;
      *depth++ = is_valid_depth(metres) ? metres : 0;
      valid += Index{is_valid_depth(metres)};
      // A sensor's reading is a surface, but a teacher gives the sky a depth too.
      const bool is_surface = has_mask ? inside : is_metric && is_valid_depth(metres);
      *sky++ = is_sky ? 1 : is_surface ? -1 : 0;
    });
    return valid;
  }

 private:
  static double focal_of(const Camera& camera) { return camera.focal.value_or(0); }

  static bool contains(const Region& outer, const Region& inner) {
    return inner.top >= outer.top && inner.left >= outer.left && inner.top + inner.height <= outer.top + outer.height &&
           inner.left + inner.width <= outer.left + outer.width;
  }

  Region clipped(const Region& region) const {
    const Box box = Box{region.left, region.top, region.left + region.width, region.top + region.height}.clipped_to(
        source_.picture);
    return {box.top, box.left, box.height(), box.width()};
  }

  float nearest(const FloatImage& map, Point at) const {
    return map(std::min(Index(at.y * double(map.height) / double(source_.picture.height)), map.height - 1),
               std::min(Index(at.x * double(map.width) / double(source_.picture.width)), map.width - 1));
  }

  /// The bounds of the view in the sample's pixels.
  Region footprint() const {
    Box bounds{1e300, 1e300, -1e300, -1e300};
    for (const double y : {0.0, double(camera_.picture.height)}) {
      for (const double x : {0.0, double(camera_.picture.width)}) {
        const Point at = project(source_, rotation_(ray_through(camera_, {x, y})));
        bounds = {std::min(bounds.left, at.x), std::min(bounds.top, at.y), std::max(bounds.right, at.x),
                  std::max(bounds.bottom, at.y)};
      }
    }
    return {bounds.top, bounds.left, bounds.height(), bounds.width()};
  }

  /// Visits the view's pixels in order, with where each lies in the sample, and the sample's depth over the view's.
  void for_each_pixel(const auto& visit) const {
    const auto [height, width] = camera_.picture;
    for (Index y = 0; y < height; ++y) {
      for (Index x = 0; x < width; ++x) {
        const Ray ray =
            rotation_(ray_through(camera_, {double(params_.mirrored ? width - 1 - x : x) + 0.5, double(y) + 0.5}));
        visit(project(source_, ray), ray.z);
      }
    }
  }

  const Sample* sample_;
  Camera source_, camera_;
  AugmentParams params_;
  Region usable_;
  Rotation rotation_;
};

}  // namespace graphdepth

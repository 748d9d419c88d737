#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "graphdepth/data/batch.hpp"
#include "graphdepth/data/transforms/virtual_camera.hpp"
#include "graphdepth/models/ray_embedding.hpp"

// One training sample of a camera-aware model, with the cases that teach it what it cannot know.
namespace graphdepth::detail {

class CameraAwareSample {
 public:
  CameraAwareSample(const Sample& sample, const Source& source, const Lens& lens, const Augmentation& limits,
                    Random random)
      : sample_(sample), source_(source), lens_(lens), params_(limits.draw(random)) {
    random = random.fork(0);
    const auto chance = [&](double probability) { return limits.vary_camera && random.uniform() < probability; };
    if (chance(0.3)) {
      params_.zoom = 1;
      params_.radians = 0;
    }
    if (chance(0.2)) params_.radians *= 6;
    params_.grey = chance(0.08);
    if (params_.grey) params_.gain.fill(params_.gain[0]);
    hides_camera_ = chance(0.2) || !sample.camera.focal;
    if (chance(0.1) && source.is_metric && is_near(sample.depth)) params_.zoom = dolly_ = random.uniform(1.5, 3.5);
    if (chance(0.025)) blank_ = {random.uniform(-0.02, 0.06), random.uniform(), random.fork(1)};
  }

  /// Fills sample `number` of `batch`.
  void write(Batch& batch, Index number, const ColourScale& colours) const {
    const Index pixels = batch.input.height * batch.input.width;
    const std::span image(&batch.image[3 * number * pixels], 3 * pixels);
    const std::span depth(&batch.target[number * pixels], pixels);
    const std::span sky(&batch.sky[number * pixels], pixels);
    const VirtualCameraView view(sample_, lens_, batch.input, params_);
    view.write_image(image.data(), colours);
    const Index valid = view.write_targets(depth.data(), sky.data(), source_.is_metric);
    double scale_error = std::hypot(source_.scale_error, hides_camera_ ? 0.15 : 0, dolly_ > 1 ? 0.35 : 0);

    // A dolly presents a crop as the same lens from nearer, since little of any data set is close up.
    Camera camera = view.camera();
    camera.focal = camera.focal.value_or(0) / dolly_;
    for (float& metres : depth) metres /= float(dolly_);
    batch.cameras.push_back(camera);
    if (hides_camera_) camera = {batch.input, lens_.assumed_focal(batch.input)};

    if (blank_) {
      blank_->paint(image, colours);
      std::ranges::fill(depth, 0);
      std::ranges::fill(sky, -1);
      scale_error = 1.2;
    } else {
      batch.valid_pixels += valid;
    }
    batch.conditions.append_range(CameraEncoding::of(camera, !hides_camera_));
    batch.conditions.append_range(std::array{float(source_.is_metric), float(scale_error)});
  }

 private:
  /// A frame that shows nothing: nearly black with noise, or else of one grey.
  struct Blank {
    double exposure, grey;
    Random noise;

    void paint(std::span<float> image, const ColourScale& colours) const {
      Random random = noise;
      for (std::size_t i = 0; i < image.size(); ++i) {
        const double byte = (image[i] - colours.shift[i % 3]) / colours.scale[i % 3];
        const double shown =
            exposure > 0 ? exposure * byte + 6 * grey * random.uniform() : 255 * std::clamp(1.6 * grey - 0.4, 0.0, 1.0);
        image[i] = float(std::round(shown)) * colours.scale[i % 3] + colours.shift[i % 3];
      }
    }
  };

  static bool is_near(const FloatImage& depth) {
    const auto near = std::ranges::count_if(depth.values, [](float metres) { return metres > 0 && metres < 3; });
    return 2 * near > std::ssize(depth.values);
  }

  const Sample& sample_;
  const Source& source_;
  const Lens& lens_;
  AugmentParams params_;
  bool hides_camera_;
  double dolly_ = 1;
  std::optional<Blank> blank_;
};

}  // namespace graphdepth::detail

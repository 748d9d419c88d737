#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "graphdepth/data/dataset.hpp"
#include "graphdepth/models/lens.hpp"

namespace graphdepth {

/// A look at a few evenly spaced samples, which takes the same time however large the data set is.
class DatasetStats {
 public:
  static constexpr Index max_samples = 32;

  explicit DatasetStats(const Dataset& data) : name_(data.name()) {
    require(data.size() > 0, name_, " has no samples");
    unit_is_known_ = data.format(0) != nullptr && !data.options().units_per_metre && !data.options().focal_baseline;
    const Index count = std::min(data.size(), max_samples);
    for (Index i = 0; i < count; ++i) add(data.load(i * data.size() / count));
    require(!depths_.empty(), "the ", count, " depth files of ", name_, " that were checked hold no depth above zero");
    std::sort(depths_.begin(), depths_.end());
  }

  /// The depth in metres that this share of the valid pixels is nearer than.
  double depth_at(double share) const { return depths_[std::llround(share * double(depths_.size() - 1))]; }
  double valid_fraction() const { return double(depths_.size()) / double(pixels_); }

  /// The images' different sizes, in the order they were met.
  std::vector<Size> sizes() const {
    std::vector<Size> found;
    for (const Camera& camera : cameras_) {
      if (std::count(found.begin(), found.end(), camera.size) == 0) found.push_back(camera.size);
    }
    return found;
  }

  /// The image size of median aspect.
  Size typical_size() const {
    std::vector<Camera> cameras = cameras_;
    std::sort(cameras.begin(), cameras.end(), [](const Camera& a, const Camera& b) {
      return a.size.width * b.size.height < b.size.width * a.size.height;
    });
    return cameras[cameras.size() / 2].size;
  }

  /// The lens of a model that is to be trained on this data: its focal length is the median one, as the network sees
  /// it.
  Lens lens_for(Size input, LensRule rule = LensRule::aware) const {
    Lens lens{rule, input};
    std::vector<double> focals;
    for (const auto& [size, focal] : cameras_) {
      if (focal) focals.push_back(*focal * std::sqrt(lens.input_size_for(size).area() / size.area()));
    }
    std::sort(focals.begin(), focals.end());
    if (rule == LensRule::aware && !focals.empty()) lens.focal = focals[focals.size() / 2];
    return lens;
  }

  /// Refuses depth that is so far from a range of `max_depth` metres that its unit must be wrong. A published set has
  /// no such doubt, and may be mostly sky, so some depth in range is enough.
  void require_range(double max_depth) const {
    const bool too_far = depth_at(unit_is_known_ ? 0.05 : 2.0 / 3) > max_depth;
    const bool too_near = !unit_is_known_ && depth_at(0.99) < max_depth / 10;
    require(
        !too_far && !too_near, "the depth in ", name_, " reads as ", depth_at(0), " to ", depth_at(1),
        " m with a median of ", depth_at(0.5), " m, which is too ", too_far ? "far" : "near", " for a range of ",
        max_depth,
        " m. If those are not the true metres, set the files' units per metre (DataOptions::units_per_metre: 1000 for ",
        "millimetres, 256 for KITTI, 1 for metres); if they are, set the range (GraphDepthConfig::max_depth)");
  }

 private:
  struct Camera {
    Size size;
    std::optional<double> focal;
  };

  void add(const Sample& sample) {
    cameras_.push_back({{sample.image.height, sample.image.width}, sample.focal});
    const std::size_t step = sample.depth.values.size() >> 13 | 1;
    for (std::size_t i = 0; i < sample.depth.values.size(); i += step, ++pixels_) {
      if (is_valid_depth(sample.depth.values[i])) depths_.push_back(sample.depth.values[i]);
    }
  }

  std::string name_;
  std::vector<Camera> cameras_;
  std::vector<float> depths_;
  Index pixels_ = 0;
  bool unit_is_known_ = false;
};

/// What a trainer found, in words.
inline std::string describe_data(const Split& data, const DatasetStats& stats) {
  constexpr std::size_t max_sizes = 3;
  const std::vector<Size> sizes = stats.sizes();
  std::string pixels;
  for (std::size_t i = 0; i < std::min(sizes.size(), max_sizes); ++i)
    pixels += text(i > 0 ? ", " : "", sizes[i].width, "x", sizes[i].height);
  const formats::DatasetFormat* layout = data.training.format(0);
  return text(data.training.name(), layout != nullptr ? text(" (", layout->name, " layout)") : "", ": ",
              counted(data.training.size(), "sample"), " to train on and ", data.validation.size(),
              " to validate on. In ", std::min(data.training.size(), DatasetStats::max_samples), " of them: size ",
              pixels, sizes.size() > max_sizes ? " and others" : "", "; depth from ", decimal(stats.depth_at(0), 2),
              " to ", decimal(stats.depth_at(1), 2), " m, median ", decimal(stats.depth_at(0.5), 2), " m, on ",
              decimal(100 * stats.valid_fraction(), 0), "% of pixels");
}

}  // namespace graphdepth

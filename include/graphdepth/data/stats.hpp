#pragma once

#include <algorithm>
#include <cmath>
#include <exception>
#include <format>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "graphdepth/data/split.hpp"
#include "graphdepth/models/lens.hpp"

namespace graphdepth {

/// Statistics of a few evenly spaced samples, which take the same time however large the data set is.
class DatasetStats {
 public:
  static constexpr Index max_samples = 32;

  /// With `skip_unreadable`, a bad file is refused only if no sample can be read.
  explicit DatasetStats(const Dataset& data, bool skip_unreadable = false) : name_(data.name()) {
    require(data.size() > 0, name_, " has no samples");
    unit_is_known_ = data.unit_is_known();
    std::exception_ptr first_error;
    const Dataset chosen = data.evenly_spaced(max_samples);
    for (Index i = 0; i < chosen.size(); ++i) {
      try {
        add(chosen.load(i), chosen.files(i).image);
      } catch (const Error&) {
        if (!skip_unreadable) throw;
        if (!first_error) first_error = std::current_exception();
      }
    }
    if (cameras_.empty()) std::rethrow_exception(first_error);
    require(!depths_.empty(), ErrorCode::invalid_file, "the ", size(), " depth files of ", name_,
            " that were checked hold no depth above zero");
    sorted_depths_ = depths_;
    std::ranges::sort(sorted_depths_);
  }

  /// How many samples were read.
  Index size() const { return std::ssize(cameras_); }
  Index without_focal() const { return std::ranges::count(cameras_, std::optional<double>(), &Camera::focal); }
  /// The first image's that had any, after its name.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// The depth in metres that this fraction of the valid pixels is nearer than.
  double depth_at(double fraction) const {
    return sorted_depths_[std::llround(fraction * double(sorted_depths_.size() - 1))];
  }
  double valid_fraction() const { return double(depths_.size()) / double(pixels_); }

  /// The fraction of the valid pixels that training masks, since they are beyond the model's range for their camera.
  double masked_fraction(const Lens& lens, double max_depth) const {
    std::size_t begin = 0;
    Index masked = 0;
    for (const auto& [camera, end] : std::views::zip(cameras_, ends_)) {
      const double range = max_depth * depth_scale(lens, camera);
      for (; begin < end; ++begin) masked += Index{depths_[begin] > range};
    }
    return double(masked) / double(depths_.size());
  }

  /// The images' different sizes, in the order they were met.
  std::vector<Size> sizes() const {
    std::vector<Size> found;
    for (const Camera& camera : cameras_) {
      if (!std::ranges::contains(found, camera.picture)) found.push_back(camera.picture);
    }
    return found;
  }

  /// The image size of median aspect.
  Size typical_size() const {
    std::vector<Camera> cameras = cameras_;
    std::ranges::sort(
        cameras, {}, [](const Camera& camera) { return double(camera.picture.width) / double(camera.picture.height); });
    return cameras[cameras.size() / 2].picture;
  }

  /// The lens of a model that is to be trained on this data: its focal length is the median one, as the network sees
  /// it.
  Lens lens_for(Size input, LensRule rule = LensRule::aware) const {
    Lens lens{rule, input};
    std::vector<double> focals;
    for (const Camera& camera : cameras_) {
      const Size size = camera.picture;
      const Size seen = rule == LensRule::rays ? input : lens.input_size_for(size);
      if (camera.focal) focals.push_back(*camera.focal * std::sqrt(seen.area() / size.area()));
    }
    std::ranges::sort(focals);
    if (rule != LensRule::plain && !focals.empty()) lens.focal = focals[focals.size() / 2];
    return lens;
  }

  /// How many metres of this data's median camera one metre of a model with `lens` stands for.
  double depth_scale(const Lens& lens) const {
    const std::optional<double> focal = lens_for(lens.input, lens.rule).focal;
    return lens.rule != LensRule::rays && focal && lens.focal ? *focal / *lens.focal : 1;
  }

  /// Refuses depth that is so far from a range of `max_depth` metres that its unit must be wrong. A published set has
  /// a known unit, and may be mostly sky, so some depth in range is enough. Depth that suits a trained model's
  /// `model_range` is not too near, however far `max_depth` is.
  void require_range(double max_depth, std::optional<double> model_range = {}) const {
    const bool too_far = depth_at(unit_is_known_ ? 0.05 : 2.0 / 3) > max_depth;
    const bool too_near = !unit_is_known_ && depth_at(0.99) < std::min(max_depth, model_range.value_or(max_depth)) / 10;
    require(!too_far && !too_near, "the depth in ", name_, " reads as ", depth_at(0), " to ", depth_at(1),
            " m with a median of ", depth_at(0.5), " m, which is too ", too_far ? "far" : "near", " for a range of ",
            max_depth, " m. If those are not the true metres, ", unit_advice,
            "; if they are, set the range (GraphDepthConfig::max_depth)");
  }

  static constexpr const char* unit_advice =
      "set the files' units per metre (DataOptions::units_per_metre: 1000 for millimetres, 5000 for TUM, 256 for "
      "KITTI, 1 for metres)";

 private:
  static double depth_scale(const Lens& lens, const Camera& camera) {
    return lens.takes_focal() && camera.focal ? lens.depth_scale(camera.picture, *camera.focal) : 1;
  }

  void add(const Sample& sample, const std::string& name) {
    cameras_.push_back(sample.camera);
    const std::size_t step = sample.depth.values.size() >> 13 | 1;
    for (std::size_t i = 0; i < sample.depth.values.size(); i += step, ++pixels_) {
      if (is_valid_depth(sample.depth.values[i])) depths_.push_back(sample.depth.values[i]);
    }
    ends_.push_back(depths_.size());
    if (!warnings_.empty()) return;
    for (const std::string& warning : sample.image.warnings) warnings_.push_back(text(name, ": ", warning));
    if (!sample.image.focal_note.empty() && sample.camera.focal == sample.image.exif_focal)
      warnings_.push_back(text(name, ": ", sample.image.focal_note));
  }

  std::string name_;
  std::vector<Camera> cameras_;
  std::vector<float> depths_, sorted_depths_;
  std::vector<std::size_t> ends_;  ///< Of each camera's part of `depths_`.
  std::vector<std::string> warnings_;
  Index pixels_ = 0;
  bool unit_is_known_ = false;
};

/// The data of a run, and what a model with this lens and range can learn from it.
inline std::string describe_data(const Split& data, const DatasetStats& stats, const Lens& lens, double max_depth) {
  constexpr std::size_t max_sizes = 3;
  const std::vector<Size> all = stats.sizes();
  std::string sizes;
  for (const Size size : all | std::views::take(max_sizes))
    sizes += std::format("{}{}x{}", sizes.empty() ? "" : ", ", size.width, size.height);
  const formats::DatasetFormat* format = data.training.format(0);
  const double masked = stats.masked_fraction(lens, max_depth);
  return std::format(
      "{}{}: {} to train on and {} to validate on. In {} of them: size {}{}; depth from {:.2f} to {:.2f} m, median "
      "{:.2f} m, on {:.0f}% of pixels; {} of it is beyond the range of {:.4g} m{}",
      data.training.name(), format != nullptr ? std::format(" ({} layout)", format->name) : "",
      counted(data.training.size(), "sample"), data.validation.size(), stats.size(), sizes,
      all.size() > max_sizes ? " and others" : "", stats.depth_at(0), stats.depth_at(1), stats.depth_at(0.5),
      100 * stats.valid_fraction(),
      masked == 0     ? "none"
      : masked < 0.01 ? "under 1%"
                      : std::format("{:.0f}%", 100 * masked),
      max_depth * stats.depth_scale(lens), masked > 0 ? ", and is masked" : "");
}

}  // namespace graphdepth

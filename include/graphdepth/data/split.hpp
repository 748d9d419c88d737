#pragma once

#include <filesystem>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "graphdepth/data/dataset.hpp"
#include "graphdepth/util/output_records.hpp"

namespace graphdepth {

struct Split {
  Dataset training, validation;
};

namespace detail {

/// The images of a data set, recognised under any spelling of their paths and through links.
class ImageSet {
 public:
  explicit ImageSet(const Dataset& data) {
    for (Index i = 0; i < data.size(); ++i) paths_.insert(resolved(data.files(i).image));
  }

  bool contains(const std::filesystem::path& image) { return paths_.contains(resolved(image)); }

 private:
  /// Neighbours share a folder, which is resolved once.
  std::string resolved(const std::filesystem::path& image) {
    std::error_code ignored;
    if (is_symlink(image, ignored)) return resolved_path(image);
    if (resolved_folder_.empty() || image.parent_path() != folder_) {
      folder_ = image.parent_path();
      resolved_folder_ = resolved_path(folder_);
    }
    return resolved_folder_ / image.filename();
  }

  std::unordered_set<std::string> paths_;
  std::filesystem::path folder_, resolved_folder_;
};

}  // namespace detail

/// Holds out about `fraction` of the samples, as a few evenly spaced runs. Neighbours in a list tend to show the same
/// place, so samples held out singly would flatter the model. An image that is listed again for training is not used
/// for validation.
inline Split split_off_validation(const Dataset& data, double fraction) {
  require(fraction >= 0 && fraction < 1, "the validation fraction must be at least 0 and below 1, not ", fraction);
  constexpr Index runs = 4;
  const auto held_out = static_cast<Index>(double(data.size()) * fraction);
  std::vector<Index> training;
  std::vector<Index> validation;
  Index index = 0;
  for (Index run = 1; run <= runs; ++run) {
    while (std::ssize(training) < (data.size() - held_out) * run / runs) training.push_back(index++);
    while (std::ssize(validation) < held_out * run / runs) validation.push_back(index++);
  }
  const Dataset trained = data.subset(std::move(training));
  if (!validation.empty()) {
    detail::ImageSet seen(trained);
    std::erase_if(validation, [&](Index sample) { return seen.contains(data.files(sample).image); });
  }
  return {trained, data.subset(std::move(validation))};
}

/// Refuses validation images that are also trained on.
inline void require_disjoint(const Split& data) {
  if (data.validation.size() == 0) return;
  detail::ImageSet seen(data.training);
  for (Index i = 0; i < data.validation.size(); ++i) {
    const std::string& image = data.validation.files(i).image;
    require(!seen.contains(image), image, " is in both the training data, ", data.training.name(),
            ", and the validation data, ", data.validation.name(), "; validate on images that training does not see");
  }
}

}  // namespace graphdepth

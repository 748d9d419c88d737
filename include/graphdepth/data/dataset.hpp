#pragma once

#include <cmath>
#include <filesystem>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/core/random.hpp"
#include "graphdepth/data/formats/list.hpp"
#include "graphdepth/data/formats/published.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/image.hpp"

namespace graphdepth {

/// Images with their true depth, read from the disk as they are asked for. Several threads may load at once. Copies
/// and subsets share the file names.
class Dataset {
 public:
  Dataset(std::string name, SampleIndex listing, DataOptions options = {})
      : name_(std::move(name)),
        index_(std::make_shared<const SampleIndex>(std::move(listing))),
        chosen_(index_->samples.size()),
        options_(std::move(options)) {
    const double focal = options_.focal.value_or(1);
    require(is_finite(focal) && focal > 0, "a focal length must be a positive number of pixels, not ", focal);
    std::iota(chosen_.begin(), chosen_.end(), 0);
  }

  /// A list file, a folder of pairs, or a data set as it is published.
  static Dataset open(const std::filesystem::path& path, const DataOptions& options = {}) {
    std::error_code ignored;
    if (!is_directory(path, ignored)) return {path, read_list(path, options.root, options.depth_root), options};
    const std::filesystem::path part = part_of(path, options.purpose);
    return {part, read_folder(part, options), options};
  }

  const std::string& name() const { return name_; }
  Index size() const { return std::ssize(chosen_); }
  const SampleFiles& files(Index index) const { return index_->samples[chosen_.at(index)]; }
  const std::vector<std::filesystem::path>& unpaired() const { return index_->unpaired; }
  const DataOptions& options() const { return options_; }
  /// Null unless the sample is from a published set.
  const formats::DatasetFormat* format(Index index) const { return published_format(full_path(files(index).depth)); }

  Sample load(Index index) const {
    const SampleFiles& paths = files(index);
    Sample sample{read_image(paths.image), {}};
    sample.focal = sample.image.exif_focal;
    if (const formats::DatasetFormat* published = format(index)) {
      published->read(full_path(paths.image), full_path(paths.depth), options_, sample);
    } else {
      sample.depth = read_depth(paths.depth, options_.units_per_metre);
    }
    sample.focal = options_.focal ? options_.focal : paths.focal ? paths.focal : sample.focal;
    require(!options_.focal_baseline || format(index) == &formats::whu_stereo, paths.depth,
            " is not WHU's stereo disparity; leave DataOptions::focal_baseline out");
    require(has_same_aspect(sample.image, sample.depth), paths.depth, " is ", sample.depth.width, "x",
            sample.depth.height, " but the upright image ", paths.image, " is ", sample.image.width, "x",
            sample.image.height, "; depth may have another resolution, but must cover the same view");
    return sample;
  }

  Dataset subset(std::vector<Index> indices) const {
    for (Index& index : indices) index = chosen_.at(index);
    Dataset part = *this;
    part.chosen_ = std::move(indices);
    return part;
  }

  /// Differs if the samples, their order or their units do, but not if the data set is moved.
  std::string fingerprint() const {
    Random hash(from_bits<std::uint64_t>(options_.units_per_metre.value_or(0)));
    if (options_.focal_baseline) {
      for (const double value : {*options_.focal_baseline, options_.disparity_offset})
        hash = hash.fork(from_bits<std::uint64_t>(value));
    }
    const auto last_part = [](const std::filesystem::path& path) { return path.filename(); };
    for (const Index index : chosen_) {
      const auto& [image, depth, focal] = index_->samples[index];
      hash = hash.fork(from_bits<std::uint64_t>(focal.value_or(0)));
      for (const unsigned char letter : text(last_part(image), last_part(depth))) hash = hash.fork(letter);
    }
    return text("of ", size(), " samples (checksum ", hash.bits() >> 32, ")");
  }

 private:
  /// To within the rounding of each side to whole pixels.
  static bool has_same_aspect(const Image& image, const FloatImage& depth) {
    const Index mismatch = std::abs(image.height * depth.width - image.width * depth.height);
    return mismatch <= std::max(image.height + image.width, depth.height + depth.width);
  }

  std::string name_;
  std::shared_ptr<const SampleIndex> index_;
  std::vector<Index> chosen_;
  DataOptions options_;
};

struct Split {
  Dataset training, validation;
};

/// Holds out about `share` of the samples, as a few evenly spaced runs. Neighbours in a list tend to show the same
/// place, so samples held out singly would flatter the model.
inline Split split_off_validation(const Dataset& data, double share) {
  require(share >= 0 && share < 1, "the validation share must be at least 0 and below 1, not ", share);
  constexpr Index runs = 4;
  const auto held_out = static_cast<Index>(double(data.size()) * share);
  std::vector<Index> training;
  std::vector<Index> validation;
  Index index = 0;
  for (Index run = 1; run <= runs; ++run) {
    while (std::ssize(training) < (data.size() - held_out) * run / runs) training.push_back(index++);
    while (std::ssize(validation) < held_out * run / runs) validation.push_back(index++);
  }
  return {data.subset(training), data.subset(validation)};
}

}  // namespace graphdepth

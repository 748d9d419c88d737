#pragma once

#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/core/random.hpp"
#include "graphdepth/data/list.hpp"
#include "graphdepth/data/paired_folder.hpp"
#include "graphdepth/io/depth_file.hpp"
#include "graphdepth/io/image.hpp"

namespace graphdepth {

struct DataOptions {
  std::filesystem::path root{};             ///< Where a list's paths start; by default, the list's folder.
  std::optional<double> units_per_metre{};  ///< Of the depth files; see `read_depth`.
  std::optional<double> focal{};            ///< In pixels. It overrides the list's column, which overrides EXIF.
};

/// Pictures with their true depth, read from the disk as they are asked for. Several threads may load at once.
class Dataset {
 public:
  Dataset(std::string name, Catalogue catalogue, DataOptions options = {})
      : name_(std::move(name)), catalogue_(std::move(catalogue)), options_(std::move(options)) {
    const double focal = options_.focal.value_or(1);
    require(is_finite(focal) && focal > 0, "a focal length must be a positive number of pixels, not ", focal);
  }

  /// A list file, or a folder of pairs.
  static Dataset open(const std::filesystem::path& path, const DataOptions& options = {}) {
    std::error_code ignored;
    const bool is_folder = std::filesystem::is_directory(path, ignored);
    return {path.string(), is_folder ? read_paired_folder(path) : read_list(path, options.root), options};
  }

  const std::string& name() const { return name_; }
  Index size() const { return std::ssize(catalogue_.samples); }
  const SampleFiles& files(Index index) const { return catalogue_.samples.at(index); }
  const std::vector<std::filesystem::path>& unpaired() const { return catalogue_.unpaired; }
  const DataOptions& options() const { return options_; }

  Sample load(Index index) const {
    const SampleFiles& paths = files(index);
    Sample sample{read_image(paths.image), read_depth(paths.depth, options_.units_per_metre)};
    sample.focal = options_.focal ? options_.focal : paths.focal ? paths.focal : sample.image.exif_focal;
    require(has_same_aspect(sample.image, sample.depth), paths.depth, " is ", sample.depth.width, "x",
            sample.depth.height, " but the upright picture ", paths.image, " is ", sample.image.width, "x",
            sample.image.height, "; depth may have another resolution, but must cover the same view");
    return sample;
  }

  Dataset subset(const std::vector<Index>& indices) const {
    Catalogue chosen;
    for (const Index index : indices) chosen.samples.push_back(files(index));
    return {name_, std::move(chosen), options_};
  }

  /// Differs if the samples, their order or their units do, but not if the data set is moved.
  std::string fingerprint() const {
    Random hash(from_bits<std::uint64_t>(options_.units_per_metre.value_or(0)));
    for (const auto& [image, depth, focal] : catalogue_.samples) {
      hash = hash.fork(from_bits<std::uint64_t>(focal.value_or(0)));
      for (const unsigned char letter : text(image.filename(), depth.filename())) hash = hash.fork(letter);
    }
    return text("of ", size(), " samples (checksum ", hash.bits() >> 32, ")");
  }

 private:
  /// To within the rounding of each side to whole pixels.
  static bool has_same_aspect(const Image& image, const Plane& depth) {
    const Index mismatch = std::abs(image.height * depth.width - image.width * depth.height);
    return mismatch <= std::max(image.height + image.width, depth.height + depth.width);
  }

  std::string name_;
  Catalogue catalogue_;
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

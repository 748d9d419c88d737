#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/core/random.hpp"
#include "graphdepth/data/formats/folder.hpp"
#include "graphdepth/data/formats/list.hpp"
#include "graphdepth/data/formats/sources.hpp"
#include "graphdepth/data/ground_truth.hpp"
#include "graphdepth/data/split_folders.hpp"
#include "graphdepth/io/image.hpp"

namespace graphdepth {

/// Images with their ground-truth depth, read from the disk as they are asked for. Several threads may load at once.
/// Copies and subsets share the file names.
class Dataset {
 public:
  Dataset(std::string name, SampleIndex listing, DataOptions options = {})
      : name_(std::move(name)),
        index_(std::make_shared<const SampleIndex>(std::move(listing))),
        chosen_(index_->samples.size()),
        options_(std::move(options)) {
    if (options_.focal) options_.focal->check();
    std::ranges::iota(chosen_, 0);
  }

  /// A list file, a folder of pairs, a data set as it is published, or a table of such sources. Of a folder that is
  /// split it takes the part for `options.purpose`.
  static Dataset open(const std::filesystem::path& path, const DataOptions& options = {}) {
    std::error_code ignored;
    if (is_directory(path, ignored)) return open_folder(path, options);
    std::vector<Source> sources = read_source_table(path);
    if (sources.empty()) return {path, read_list(path, options.root, options.depth_root), options};
    return open_sources(path, std::move(sources), options);
  }

  const std::string& name() const { return name_; }
  Index size() const { return std::ssize(chosen_); }
  const SampleFiles& files(Index index) const { return index_->samples[position(index)]; }
  /// All that the list or folder held, and what was left out of it.
  const SampleIndex& listing() const { return *index_; }
  const std::vector<std::filesystem::path>& unpaired() const { return index_->unpaired; }
  const DataOptions& options() const { return options_; }

  /// Empty unless this was opened from a table of sources.
  const std::vector<Source>& sources() const { return index_->sources; }
  const Source& source(Index index) const {
    static const Source only;
    return sources().empty() ? only : sources()[files(index).source];
  }
  std::vector<std::vector<Index>> indices_by_source() const {
    std::vector<std::vector<Index>> indices(std::max<std::size_t>(sources().size(), 1));
    for (Index index = 0; index < size(); ++index) indices[files(index).source].push_back(index);
    return indices;
  }

  /// Null unless the sample is from a published set.
  const formats::DatasetFormat* format(Index index) const { return published_format(full_path(files(index).depth)); }

  /// Whether the depth's unit is its publisher's, and so beyond doubt.
  bool unit_is_known() const {
    const formats::DatasetFormat* published = format(0);
    return published != nullptr && published->unit_is_known && !options_.units_per_metre && !options_.focal_baseline;
  }

  Sample load(Index index) const {
    const SampleFiles& paths = files(index);
    const formats::DatasetFormat* published = format(index);
    require(!options_.focal_baseline || (published != nullptr && published->takes_focal_baseline), paths.depth,
            " is not WHU's stereo disparity; leave DataOptions::focal_baseline out");
    DataOptions options = options_;
    if (const Source& own = source(index); !sources().empty()) {
      options.focal = own.focal;
      options.units_per_metre = own.units_per_metre;
    }
    Sample sample{read_image(paths.image), {}};
    if (published != nullptr) {
      published->read(full_path(paths.image), full_path(paths.depth), options, sample);
    } else {
      sample.depth = detail::read_own_depth(paths.depth, options);
    }
    require(detail::has_same_aspect(sample.size(), {sample.depth.height, sample.depth.width}), ErrorCode::invalid_file,
            paths.depth, " is ", sample.depth.width, "x", sample.depth.height, " but the upright image ", paths.image,
            " is ", sample.image.width, "x", sample.image.height,
            "; depth may have another resolution, but must cover the same view");
    if (!paths.mask.empty()) detail::apply_mask(sample.depth, paths.mask);
    sample.sky = detail::read_sky_mask(paths.image, sample.size());
    if (paths.principal_point) sample.camera.principal_point = paths.principal_point;
    if (options.focal) {
      sample.camera.focal = options.focal->pixels(sample.size());
    } else if (paths.focal) {
      sample.camera.focal = formats::checked_focal(*paths.focal, sample.size(), text(name_, ", for ", paths.image));
      if (paths.focal_y)
        sample.camera.aspect_ratio = formats::checked_focal(*paths.focal_y, sample.size(), paths.image) / *paths.focal;
    }
    return sample;
  }

  Dataset subset(std::vector<Index> indices) const {
    for (Index& index : indices) index = position(index);
    Dataset part = *this;
    part.chosen_ = std::move(indices);
    return part;
  }

  /// At most `max_count` samples from all over the data set.
  Dataset evenly_spaced(Index max_count) const {
    const Index count = std::min(size(), max_count);
    std::vector<Index> indices(count);
    for (Index i = 0; i < count; ++i) indices[i] = i * size() / count;
    return subset(std::move(indices));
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
      const SampleFiles& paths = index_->samples[index];
      hash = hash.fork(from_bits<std::uint64_t>(paths.focal.value_or(0)));
      for (const unsigned char letter : text(last_part(paths.image), last_part(paths.depth))) hash = hash.fork(letter);
    }
    for (const auto& [name, weight, is_metric, scale_error, focal, units] : sources()) {
      for (const double value : {weight, double(is_metric), scale_error, focal.value_or(0), units.value_or(0)})
        hash = hash.fork(from_bits<std::uint64_t>(value));
    }
    return text("of ", size(), " samples (checksum ", hash.bits() >> 32, ")");
  }

 private:
  static Dataset open_folder(const std::filesystem::path& path, const DataOptions& options) {
    const std::filesystem::path folder = split_folder(path, options.purpose);
    SampleIndex listing = read_folder(folder, options);
    // Everything in a held-out folder is held out, whatever its subfolders are called.
    if (folder == path || options.purpose == SplitKind::training) keep_split(listing, folder, options.purpose);
    return {folder, std::move(listing), options};
  }

  static Dataset open_sources(const std::filesystem::path& table, std::vector<Source> sources,
                              const DataOptions& options) {
    require(!options.focal && !options.units_per_metre && !options.focal_baseline && options.depth_root.empty(), table,
            " is a table of sources, so give each one's focal length and depth scale in its columns");
    SampleIndex all{.samples = {}, .sources = std::move(sources)};
    for (std::size_t number = 0; number < all.sources.size(); ++number) {
      const std::filesystem::path path =
          (options.root.empty() ? table.parent_path() : options.root) / all.sources[number].name;
      std::error_code ignored;
      const SampleIndex part =
          is_directory(path, ignored) ? open_folder(path, {.purpose = options.purpose}).listing() : read_list(path);
      for (const SampleFiles& sample : part.samples) all.samples.emplace_back(sample).source = number;
      all.unpaired.append_range(part.unpaired);
    }
    return {table, std::move(all), options};
  }

  Index position(Index index) const {
    require(index >= 0 && index < size(), name_, " has ", size(), " samples, so there is no sample ", index);
    return chosen_[index];
  }

  std::string name_;
  std::shared_ptr<const SampleIndex> index_;
  std::vector<Index> chosen_;
  DataOptions options_;
};

}  // namespace graphdepth

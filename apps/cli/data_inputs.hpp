#pragma once

#include <filesystem>
#include <format>
#include <graphdepth/data/stats.hpp>
#include <ranges>
#include <string>

#include "commands.hpp"
#include "console.hpp"
#include "flag_names.hpp"

namespace graphdepth::cli {

/// Opens a data set, and says what was left out of it.
inline Dataset open_dataset(const std::filesystem::path& path, DataOptions options, SplitKind purpose) {
  options.purpose = purpose;
  Dataset data = Dataset::open(path, options);
  const SampleIndex& listing = data.listing();
  if (!data.unpaired().empty()) {
    note("Left out of ", path, " for want of a partner: ", counted(std::ssize(data.unpaired()), "file"), ", such as ",
         data.unpaired().front());
  }
  if (listing.in_other_splits > 0)
    note("Left out of ", path, " for being in another split's folder: ", counted(listing.in_other_splits, "sample"));
  if (!listing.unused_columns.empty()) {
    note("Columns of ", path, " that are not used: ",
         listing.unused_columns | std::views::join_with(std::string_view(", ")) | std::ranges::to<std::string>());
  }
  return data;
}

inline Split open_training_split(const TrainArguments& arguments) {
  const Dataset data = open_dataset(arguments.data, arguments.data_options, SplitKind::training);
  if (arguments.validation_data.empty()) return split_off_validation(data, arguments.validation_share);
  DataOptions options = arguments.data_options;
  if (!arguments.validation_root.empty()) options.root = arguments.validation_root;
  return {data, open_dataset(arguments.validation_data, options, SplitKind::validation)};
}

/// Says which camera a model with `lens` takes the data to be from, where the data does not say, and what is doubtful
/// about its images. `whose` names the camera that is assumed.
inline void note_camera(const DatasetStats& stats, const Lens& lens, const char* whose) {
  for (const std::string& warning : stats.warnings()) note("Warning: ", with_flag_names(warning));
  if (!lens.takes_focal() || stats.without_focal() == 0) return;
  const Size size = stats.typical_size();
  note(std::format("{} no focal length (--focal), so {} is assumed: {:.2f} px at {}x{}",
                   stats.without_focal() == stats.size()
                       ? "The data gives"
                       : std::format("{} of {} images that were checked have", stats.without_focal(), stats.size()),
                   whose, lens.assumed_focal(size), size.width, size.height));
}

}  // namespace graphdepth::cli

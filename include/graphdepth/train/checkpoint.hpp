#pragma once

#include <string>
#include <utility>
#include <vector>

#include "graphdepth/train/progress.hpp"
#include "graphdepth/train/run_folder.hpp"

namespace graphdepth {

/// Everything that changes as a run trains, and the settings that it must keep to be resumed.
struct Checkpoint {
  Metadata settings;                                                  ///< One that a file lacks counts as "none".
  std::vector<std::pair<std::string, std::vector<Parameter>>> parts;  ///< Each with the prefix of its names.

  void save(const RunFolder& folder, const Progress& progress) const {
    TensorWriter tensors;
    for (const auto& [prefix, state] : parts) tensors.add(state, prefix);
    Metadata metadata = settings;
    metadata.insert({{"step", text(progress.step)},
                     {"steps", text(progress.steps)},
                     {"empty_batches", text(progress.empty_batches)}});
    folder.save_checkpoint(tensors, metadata);
  }

  /// Returns how long the saved run was to be.
  Index restore(const Safetensors& file, Progress& progress) const {
    check_format_version(file);
    const detail::MetadataReader saved(file);
    Index planned = 0;
    try {
      for (const auto& [key, value] : settings) {
        const std::string before = saved.has(key.c_str()) ? saved.word(key.c_str()) : "none";
        require(before == value, "it was trained with ", key, " ", before, ", not ", value,
                "; give the same data and options as before, or start a new run in another folder");
      }
      planned = saved.number<Index>("steps", 1, Shape::max_elements);
      progress.saved_step = progress.step = saved.number<Index>("step", 0, Shape::max_elements);
      progress.empty_batches = saved.number<Index>("empty_batches", 0, progress.step);
      require(progress.step <= progress.steps, "it is at step ", progress.step, ", past the ", progress.steps,
              " asked for; give the same Recipe::epochs or Recipe::steps as before");
    } catch (const Error& error) {
      fail_in_file(error, "cannot resume from ", file.name());
    }
    for (const auto& [prefix, state] : parts) load_tensors(state, file, prefix);
    return planned;
  }
};

}  // namespace graphdepth

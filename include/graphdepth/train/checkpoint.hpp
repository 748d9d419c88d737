#pragma once

#include <string>
#include <utility>
#include <vector>

#include "graphdepth/train/progress.hpp"
#include "graphdepth/train/run_folder.hpp"

namespace graphdepth {

/// Everything that changes as a run trains, and the settings that it must keep to be resumed.
struct Checkpoint {
  Metadata settings;        ///< One that a file lacks counts as "none".
  Metadata newer_settings;  ///< Earlier releases did not record these, so one that a file lacks is not compared.
  Metadata state{};         ///< Saved, and never compared.
  std::vector<std::pair<std::string, std::vector<Parameter>>> parts{};  ///< Each with the prefix of its names.

  Metadata all_settings() const {
    Metadata all = settings;
    all.insert(newer_settings.begin(), newer_settings.end());
    return all;
  }

  void save(const RunFolder& folder, const Progress& progress) const {
    TensorWriter tensors;
    for (const auto& [prefix, values] : parts) tensors.add(values, prefix);
    Metadata metadata = all_settings();
    metadata.insert(state.begin(), state.end());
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
      for (const auto& [key, value] : newer_settings) {
        if (file.metadata().contains(key)) require_same(file, key, value);
      }
      for (const auto& [key, value] : settings) require_same(file, key, value);
      planned = saved.number<Index>("steps", 1, Shape::max_elements);
      progress.saved_step = progress.step = saved.number<Index>("step", 0, Shape::max_elements);
      progress.empty_batches = saved.number<Index>("empty_batches", 0, progress.step);
      require(progress.step <= progress.steps, "it is at step ", progress.step, ", past the ", progress.steps,
              " asked for; give the same Recipe::epochs or Recipe::steps as before");
    } catch (const Error& error) {
      fail_in_file(error, "cannot resume from ", file.name());
    }
    for (const auto& [prefix, values] : parts) load_tensors(values, file, prefix);
    return planned;
  }

 private:
  static void require_same(const Safetensors& file, const std::string& key, const std::string& value) {
    const auto found = file.metadata().find(key);
    std::string before = found != file.metadata().end() ? found->second : "none";
    // Earlier releases wrote a decimal comma in a host whose locale has one.
    for (std::size_t i = 0; i + 1 < before.size(); ++i) {
      if (before[i] == ',' && before[i + 1] >= '0' && before[i + 1] <= '9') before[i] = '.';
    }
    require(before == value, "it was trained with ", key, " ", before, ", not ", value,
            "; give the same data and options as before, or start a new run in another folder");
  }
};

}  // namespace graphdepth

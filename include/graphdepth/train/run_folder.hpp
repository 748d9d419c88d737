#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "graphdepth/models/save_model.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/util/folder.hpp"

namespace graphdepth {

/// The files of one training run. While it lives, no other run can use the folder.
class RunFolder {
 public:
  /// Refuses a folder that holds a run, unless that is to be resumed. Of several ranks, one `writes`.
  RunFolder(std::filesystem::path folder, bool resume, bool writes = true) : folder_(std::move(folder)) {
    require(!folder_.empty(), "training needs a folder for its results (RunOptions::folder)");
    if (!writes) return;
    make_folder(folder_);
    lock_.reset(std::fopen((folder_ / ".lock").c_str(), "a"));
    detail::require_io(lock_ != nullptr, "write in", folder_);
    require(system::try_lock(lock_.get()), "another run is training in ", folder_,
            "; choose another folder (RunOptions::folder)");
    require(resume || !newest_checkpoint(), folder_,
            " already holds a run; continue it (RunOptions::resume) or choose another folder (RunOptions::folder)");
    require(newest_checkpoint() || !exists(model()), folder_,
            " already holds a model, with no checkpoint to resume from; choose another folder (RunOptions::folder)");
    remove_unfinished_files();
  }

  std::filesystem::path model() const { return folder_ / "model.safetensors"; }

  std::optional<std::filesystem::path> newest_checkpoint() const {
    if (exists(latest())) return latest();
    return exists(previous()) ? std::optional(previous()) : std::nullopt;
  }

  std::optional<Safetensors> open_checkpoint() const {
    const auto path = newest_checkpoint();
    if (!path) return std::nullopt;
    try {
      return Safetensors::open(*path);
    } catch (const Error& error) {
      fail(error.what(), *path == latest() && exists(previous()) ? ", or remove it to resume from the one before" : "");
    }
  }

  /// The last checkpoint steps aside first, so there is a whole one on the disk at every moment, and never three.
  void save_checkpoint(const TensorWriter& tensors, const Metadata& metadata) const {
    if (exists(latest())) std::filesystem::rename(latest(), previous());
    tensors.write(latest(), metadata);
  }

 private:
  std::filesystem::path latest() const { return folder_ / "checkpoint.safetensors"; }
  std::filesystem::path previous() const { return folder_ / "checkpoint.previous.safetensors"; }

  void remove_unfinished_files() const {
    for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
      const std::string name = entry.path().string();
      const bool ours = name.starts_with(latest().string()) || name.starts_with(model().string());
      if (ours && name.ends_with(AtomicFile::unfinished_extension)) remove(entry.path());
    }
  }

  std::filesystem::path folder_;
  detail::OpenFile lock_;
};

}  // namespace graphdepth

#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "graphdepth/models/save_model.hpp"
#include "graphdepth/util/output_folder.hpp"

namespace graphdepth {

/// The files of one training run. While it lives, no other run can use the folder.
class RunFolder {
 public:
  using Path = std::filesystem::path;

  static constexpr const char* report_title = "GraphDepth run ";

  struct Options {
    bool resume = false, overwrite = false;
    bool writes = true;  ///< Of several ranks, only one does.
    Path starting_weights{};
  };

  /// Refuses a folder that holds a run, unless that is to be resumed or overwritten, and one where the run would
  /// replace somebody else's file. It changes no file.
  RunFolder(Path folder, const Options& options) : folder_(std::move(folder)) {
    require(!folder_.empty(), "training needs a folder for its results (RunOptions::folder)");
    if (!options.writes) return;
    OutputFolder& output = output_.emplace(folder_, OutputOptions{options.overwrite});
    if (options.overwrite) {
      output.check(model_name, options.starting_weights);
      return;
    }
    constexpr const char* remedy = "choose another folder (RunOptions::folder), or replace it (RunOptions::overwrite)";
    const bool holds_run = newest_checkpoint().has_value();
    require(options.resume || !holds_run, ErrorCode::already_exists, folder_,
            " already holds a run; continue it (RunOptions::resume), ", remedy);
    require(holds_run || !is_present(model()), ErrorCode::already_exists, folder_,
            " already holds a model, with no checkpoint to resume from; ", remedy);
    OutputRecords records;
    for (const char* name : {model_name, report_name, metrics_name}) {
      const bool is_listed = records.is_listed(folder_ / name);
      if (holds_run && !is_listed && looks_like_ours(name)) output.record(name, {});
      // The metrics grow after they are recorded.
      if (!is_listed || folder_ / name != metrics()) output.check(name, {});
    }
  }

  Path model() const { return folder_ / model_name; }
  Path report() const { return folder_ / report_name; }
  Path metrics() const { return folder_ / metrics_name; }
  const Path& path() const { return folder_; }

  std::optional<Path> newest_checkpoint() const {
    if (is_present(latest())) return latest();
    return is_present(previous()) ? std::optional(previous()) : std::nullopt;
  }

  std::optional<Safetensors> open_checkpoint() const {
    const auto path = newest_checkpoint();
    if (!path) return std::nullopt;
    try {
      return Safetensors::open(*path);
    } catch (const Error& error) {
      fail(error.code(), error.what(),
           *path == latest() && is_present(previous()) ? ", or remove it to resume from the one before" : "");
    }
  }

  /// Call it once nothing can refuse the run. It clears what a kill left, and for a new run what it overwrites, so that
  /// no later resume mixes the two.
  void begin(bool resumed) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder_, error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      const bool ours = name.starts_with(latest().filename().string()) || name.starts_with(model_name);
      if (ours && name.ends_with(AtomicFile::unfinished_extension)) remove_file(entry->path());
    }
    require(!error, ErrorCode::io, "cannot list ", folder_, ": ", error.message());
    if (resumed) return;
    for (const Path& file : {previous(), latest(), model(), report()}) remove_file(file);
    remove_file(metrics());
    output().write_bytes(metrics_name, {}, "");
  }

  /// The last checkpoint is renamed first, so there is a whole one on the disk at every moment, and never three.
  void save_checkpoint(const TensorWriter& tensors, const Metadata& metadata) const {
    if (is_present(latest()))
      detail::require_io(std::rename(latest().c_str(), previous().c_str()) == 0, "write", previous());
    tensors.write(latest(), metadata);
  }

  void save_model(const AnyGraphDepth& model, const Lens& lens) {
    output().write(model_name, {}, [&](const Path& path) { graphdepth::save_model(model, lens, path); });
  }

  void save_report(std::string_view html) { output().write_bytes(report_name, {}, html); }

 private:
  static constexpr const char *model_name = "model.safetensors", *report_name = "report.html",
                              *metrics_name = "metrics.jsonl";

  Path latest() const { return folder_ / "checkpoint.safetensors"; }
  Path previous() const { return folder_ / "checkpoint.previous.safetensors"; }

  OutputFolder& output() {
    if (!output_) fail("only the first rank writes in ", folder_);
    return *output_;
  }

  static bool is_present(const Path& path) {
    std::error_code ignored;
    return exists(path, ignored);
  }

  static void remove_file(const Path& path) {
    detail::require_io(std::remove(path.c_str()) == 0 || errno == ENOENT, "remove", path);
  }

  /// Earlier releases kept no record of their files, and a copied run may have lost it.
  bool looks_like_ours(std::string_view name) const {
    if (!is_present(folder_ / name)) return false;
    const MappedFile file = map_file(folder_ / name);
    if (name == metrics_name) return file.contents.empty() || file.contents.starts_with("{\"step\":");
    return file.contents.contains(name == report_name ? text("<title>", report_title) : "\"graphdepth_format\"");
  }

  Path folder_;
  std::optional<OutputFolder> output_;
};

}  // namespace graphdepth

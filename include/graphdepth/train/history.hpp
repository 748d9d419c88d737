#pragma once

#include <cstdio>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "graphdepth/eval/metrics.hpp"
#include "graphdepth/util/file.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {

inline nlohmann::ordered_json scores_json(const DepthMetrics& metrics) {
  nlohmann::ordered_json scores;
  for (const auto& [name, value] : metrics.scores()) scores[name] = value;
  scores["images"] = metrics.images;
  return scores;
}

/// A run's measurements, kept as a JSON Lines file. Each record has a `step`.
class History {
 public:
  using Record = nlohmann::ordered_json;

  /// Keeps what the file has up to `last_step`. Later steps are about to run again, and a kill may have cut a line.
  History(std::filesystem::path path, Index last_step) : path_(std::move(path)) {
    std::error_code ignored;
    const std::string earlier = exists(path_, ignored) ? read_file(path_) : "";
    std::string kept;
    for (const std::string_view line : detail::split_words(earlier, "\n")) {
      Record record = Record::parse(line, nullptr, false);
      if (!record.contains("step") || !record["step"].is_number() || record["step"] > last_step) continue;
      records_.push_back(std::move(record));
      kept += text(line, "\n");
    }
    write_file(path_, kept);
    file_.reset(std::fopen(path_.c_str(), "a"));
    detail::require_io(file_ != nullptr, "write", path_);
  }

  void add(Record record) {
    const std::string line = record.dump() + "\n";
    detail::require_io(std::fputs(line.c_str(), file_.get()) >= 0 && std::fflush(file_.get()) == 0, "write", path_);
    records_.push_back(std::move(record));
  }

  /// The step and the number at a JSON pointer, such as "/validation/rmse", of each record that has one.
  std::vector<Point> series(const std::string& pointer) const {
    const Record::json_pointer place(pointer);
    std::vector<Point> points;
    for (const Record& record : records_) {
      if (record.contains(place) && record[place].is_number()) points.push_back({record["step"], record[place]});
    }
    return points;
  }

 private:
  std::filesystem::path path_;
  std::vector<Record> records_;
  detail::OpenFile file_;
};

}  // namespace graphdepth

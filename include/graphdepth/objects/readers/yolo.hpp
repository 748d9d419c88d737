#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/class_names.hpp"

namespace graphdepth::detail {

/// A class; then a box, a polygon, or a box and keypoints; then perhaps a score; then perhaps a track id.
struct YoloLine {
  std::string label;
  std::vector<double> numbers;
  Index row;
  const YoloDataset* dataset;

  static YoloLine parse(const std::vector<std::string_view>& words, Index row, const YoloDataset& dataset) {
    YoloLine line{.label = named_class(std::string(words[0]), dataset), .numbers = {}, .row = row, .dataset = &dataset};
    for (const std::string_view word : std::span(words).subspan(1)) line.numbers.push_back(number_in(word, "field"));
    return line;
  }

  Index size() const { return std::ssize(numbers); }
  bool may_end_in_id() const { return numbers.back() >= 1 && is_whole_number(numbers.back()); }
};

/// A line does not say what its numbers are, but one tool wrote all the lines of an input, so they are judged together.
class YoloLayout {
 public:
  /// Every line has at least four numbers.
  YoloLayout(std::span<const YoloLine> lines, std::optional<bool> track_ids)
      : keypoint_values_(detect_keypoints(lines)), track_ids_(track_ids) {
    bool with_scores = false;
    bool without_scores = false;
    for (const YoloLine& line : lines) {
      has_polygons_ |= line.size() > 6;
      if (line.size() == 4 || line.numbers.back() == 1) continue;
      // Points come in pairs, so an odd count leaves exactly one of a score and an id.
      const bool has_score = (line.size() % 2 == 0) == line.may_end_in_id();
      (has_score ? with_scores : without_scores) = true;
    }
    if (!track_ids_ && with_scores != without_scores) track_ids_ = with_scores;
  }

  /// The box is in fractions of the image.
  Detection detection(const YoloLine& line) const {
    const Index keypoints = line.dataset->keypoint_values > 0 ? line.dataset->keypoint_values : keypoint_values_;
    const bool is_pose = keypoints > 0 && line.size() > 6;
    const Index extras = is_pose ? line.size() - 4 - keypoints : count_extras(line);
    require(extras >= 0 && extras <= 2, "the line has ", line.size(), " numbers, but a box and its keypoints have ",
            4 + keypoints);
    const auto shape = std::span(line.numbers).first(is_pose ? 4 : line.size() - extras);
    const double largest = std::ranges::max(shape);
    require(largest < max_fraction, "a coordinate is ", largest,
            ", but YOLO's are fractions of the image, from 0 to 1");
    const bool has_score = extras == 2 || (extras == 1 && !line.may_end_in_id());
    return {.label = line.label,
            .box = shape.size() == 4 ? centred_box(shape[0], shape[1], shape[2], shape[3]) : polygon_bounds(shape),
            .row = line.row,
            .score = has_score ? std::optional(line.numbers[line.size() - extras]) : std::nullopt};
  }

 private:
  /// How many of a score and a track id follow a box or a polygon.
  Index count_extras(const YoloLine& line) const {
    if (line.size() % 2 == 1) return 1;
    if (line.size() == 4 || !line.may_end_in_id()) return 0;
    if (line.numbers.back() > 1) return 2;
    // The last 1 is the first track's id, or a vertex on the image's bottom edge.
    if (track_ids_) return *track_ids_ ? 2 : 0;
    if (!has_polygons_) return 2;
    const Box all = polygon_bounds(line.numbers);
    const Box but_last = polygon_bounds(std::span(line.numbers).first(line.size() - 2));
    require(
        all.width() == but_last.width() && all.height() == but_last.height(),
        "the last two numbers may be a score and the track id 1, or a vertex on the image's bottom edge; say which ",
        "(SceneOptions::track_ids)");
    return 0;
  }

  /// The numbers after each box if the lines hold keypoints of x, y and visibility, else 0. Such lines have one length,
  /// and their numbers repeat in threes where a polygon's repeat in twos.
  static Index detect_keypoints(std::span<const YoloLine> lines) {
    constexpr Index min_keypoints = 5;
    Index keypoints = 0;
    double change_in_twos = 0;
    double change_in_threes = 0;
    bool has_visibility_flag = false;
    for (const YoloLine& line : lines) {
      if (line.size() <= 6) continue;
      if (keypoints != 0 && keypoints != (line.size() - 4) / 3) return 0;
      keypoints = (line.size() - 4) / 3;
      const auto values = std::span(line.numbers).subspan(4, 3 * keypoints);
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (i % 3 == 2) {
          has_visibility_flag |= values[i] == 2 && i + 1 < values.size();  // The last may be a track id.
        } else if (i >= 3 && values[i] != 0 && values[i - 3] != 0) {       // A hidden keypoint is at 0, 0.
          change_in_twos += std::abs(values[i] - values[i - 2]);
          change_in_threes += std::abs(values[i] - values[i - 3]);
        }
      }
    }
    const bool is_pose = has_visibility_flag || (keypoints >= min_keypoints && change_in_threes < 0.7 * change_in_twos);
    return is_pose ? 3 * keypoints : 0;
  }

  Index keypoint_values_;
  std::optional<bool> track_ids_;
  bool has_polygons_ = false;
};

}  // namespace graphdepth::detail

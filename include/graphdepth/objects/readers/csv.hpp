#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/data/formats/list.hpp"
#include "graphdepth/objects/readers/fields.hpp"
#include "graphdepth/util/lines.hpp"

namespace graphdepth::detail {

/// A table with one object to a row, whose header names the columns.
class BoxTable {
 public:
  static std::vector<Scene> read(const std::filesystem::path& path) {
    BoxTable table(path);
    for_each_line(path, [&](std::string_view line, Index number) { table.read_line(line, number); });
    require(!table.columns_.empty(), path, " has no header row such as `image,class,left,top,right,bottom`");
    return std::move(table.scenes_);
  }

 private:
  explicit BoxTable(std::filesystem::path path) : path_(std::move(path)) {}

  /// What a column holds, or nothing.
  static std::string meaning_of(const std::string& heading) {
    static const std::vector<std::vector<std::string_view>> spellings = {
        {"image", "imagename", "imagepath", "file", "filename", "path", "photo", "picture", "frame"},
        {"class", "classname", "label", "name", "category"},
        {"left", "xmin", "x1"},
        {"top", "ymin", "y1"},
        {"right", "xmax", "x2"},
        {"bottom", "ymax", "y2"},
        {"width", "w"},
        {"height", "h"},
        {"image width", "imagewidth"},
        {"image height", "imageheight"},
        {"distance", "distancem", "depth", "depthm", "z"},
        {"focal", "focallength", "focalpx", "fx"}};
    std::string word = lower_case(heading);
    std::erase_if(word, [](char letter) { return std::string_view(" _-()").find(letter) != std::string_view::npos; });
    for (const auto& names : spellings) {
      if (std::ranges::find(names, word) != names.end()) return std::string(names[0]);
    }
    return "";
  }

  /// Lines before the header are titles.
  void look_for_header(std::string_view line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      header_ = split_row(line, separator);
      std::map<std::string, std::size_t> named;
      std::string twice;
      for (std::size_t column = 0; column < header_.size(); ++column) {
        const std::string meaning = meaning_of(header_[column]);
        if (meaning.empty() || named.emplace(meaning, column).second) continue;
        // YOLOv5's tables have the class's number, and then its name.
        lower_case(header_[column]) == "name" && meaning == "class" ? void(named[meaning] = column)
                                                                    : void(twice = meaning);
      }
      if (!named.contains("left") || !named.contains("top")) continue;
      require(twice.empty(), "two columns give the ", twice, "; remove or rename one");
      require(named.contains("class"), "the header has no `class` column");
      has_corners_ = named.contains("right") && named.contains("bottom");
      require(has_corners_ || (named.contains("width") && named.contains("height")),
              "the header needs `right` and `bottom`, or `width` and `height`");
      // Beside all four corners, these are the image's, as in TensorFlow's and Roboflow's tables.
      if (has_corners_ && named.contains("width") && named.contains("height")) {
        named.emplace("image width", named["width"]);
        named.emplace("image height", named["height"]);
      }
      columns_ = std::move(named);
      separator_ = separator;
      return;
    }
  }

  void read_line(std::string_view line, Index number) {
    if (line.find_first_not_of(" \t;,|\"") == std::string_view::npos || trimmed(line).starts_with('#')) return;
    if (columns_.empty()) return look_for_header(line);
    row_ = split_row(line, separator_);
    if (row_ == header_) return;  // Tables that were joined end to end repeat it.
    const auto filled = [](const Row& row) {
      return std::size_t(row.rend() - std::find_if(row.rbegin(), row.rend(), [](auto& word) { return !word.empty(); }));
    };
    require(filled(row_) <= filled(header_), "the row has ", filled(row_), " fields but the header has ",
            filled(header_), "; use decimal points, and put names that hold the separator in double quotes");
    Scene& scene = scene_named(field("image"));
    if (!field("focal").empty()) scene.camera.focal = positive(value("focal"), "focal length");
    if (!field("image width").empty()) {
      scene.camera.picture = {whole_pixels(value("image height"), "image's height"),
                              whole_pixels(value("image width"), "image's width")};
    }
    if (field("class").empty() && field("left").empty() && field("top").empty()) {
      require(!field("image").empty(), "the row names neither an image nor a box");
      return;  // An image with no objects.
    }
    const double left = value("left");
    const double top = value("top");
    const Box box = has_corners_ ? Box{left, top, value("right"), value("bottom")}
                                 : Box{left, top, left + value("width"), top + value("height")};
    scene.objects.push_back({field("class"), with_area(box), {}, number});
    if (!field("distance").empty()) scene.objects.back().distance = positive(value("distance"), "distance");
  }

  std::string field(const char* meaning) const {
    const auto column = columns_.find(meaning);
    return column != columns_.end() && column->second < row_.size() ? row_[column->second] : "";
  }

  /// Spreadsheets put semicolons between fields where the comma is the decimal mark.
  double value(const char* meaning) const {
    std::string word = field(meaning);
    if (separator_ == ';' && word.find('.') == std::string::npos) std::ranges::replace(word, ',', '.');
    return number_in(word, meaning);
  }

  Scene& scene_named(std::string image) {
    require(!image.empty() || !columns_.contains("image"), "the row names no image");
    std::ranges::replace(image, '\\', '/');
    const auto [found, is_new] = scene_of_.emplace(image, scenes_.size());
    if (is_new)
      scenes_.push_back({.camera = {}, .name = image.empty() ? path_.stem().string() : image, .image_path = image});
    return scenes_[found->second];
  }

  std::filesystem::path path_;
  Row header_, row_;
  std::map<std::string, std::size_t> columns_, scene_of_;
  char separator_ = ',';
  bool has_corners_ = false;
  std::vector<Scene> scenes_;
};

}  // namespace graphdepth::detail

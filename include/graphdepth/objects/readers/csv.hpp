#pragma once

#include <algorithm>
#include <filesystem>
#include <ranges>
#include <string>
#include <vector>

#include "graphdepth/objects/readers/class_names.hpp"
#include "graphdepth/objects/readers/decimal_style.hpp"
#include "graphdepth/objects/readers/json_fields.hpp"
#include "graphdepth/objects/readers/table.hpp"

namespace graphdepth::detail {

/// A table with one object to a row, whose header names the columns.
class CsvReader {
  using Row = BoxTable::Row;

 public:
  static std::vector<ParsedScene> read(const std::filesystem::path& path, const SceneOptions& options) {
    CsvReader reader(path, options);
    for (const Row& row : reader.table_.rows())
      try_item(options, [&] { reader.read_row(row); }, path, ", line ", row.line);
    return reader.scenes_.finish();
  }

 private:
  CsvReader(const std::filesystem::path& path, const SceneOptions& options)
      : table_(path), numbers_(table_.separator()), scenes_(path, "line") {
    if (!options.names.empty()) classes_ = read_class_names(options.names, options);
    for (const Row& row : table_.rows()) {
      for (const auto& [meaning, field] : std::views::zip(table_.meanings(), row.fields)) {
        if (is_numeric(meaning)) numbers_.observe(field);
      }
    }
    try {
      if (!table_.has(Column::image) && !is_file(options.photos)) table_.check_single_image();
    } catch (const Error& error) {
      fail_in_file(error, path);
    }
  }

  bool is_filled(const Row& row, Column meaning) const {
    return !is_one_of(table_.field(row, meaning), {"", "NA", "N/A", "NaN", "nan", "None", "null"});
  }
  double value(const Row& row, Column meaning) const {
    return numbers_.parse(table_.field(row, meaning), table_.heading(meaning));
  }

  Box box_of(const Row& row) const {
    const auto at = [&](Column meaning) { return value(row, meaning); };
    if (table_.has_corners()) return {at(Column::left), at(Column::top), at(Column::right), at(Column::bottom)};
    if (table_.has(Column::box)) {
      std::string dictionary(table_.field(row, Column::box));
      std::ranges::replace(dictionary, '\'', '"');  // Python's spelling.
      const auto box = json::Value::parse(dictionary, nullptr, false);
      require(box.is_object(), "the box is `", dictionary.substr(0, 40),
              "`, not {'x1': .., 'y1': .., 'x2': .., 'y2': ..}");
      return json::corner_box(box);
    }
    if (!table_.has(Column::left) || !table_.has(Column::top))
      return centred_box(at(Column::centre_x), at(Column::centre_y), at(Column::width), at(Column::height));
    return {at(Column::left), at(Column::top), at(Column::left) + at(Column::width),
            at(Column::top) + at(Column::height)};
  }

  std::optional<Size> image_size(const Row& row, const std::optional<Box>& box) const {
    const auto size = [&](Column width, Column height) {
      return Size{whole_pixels(value(row, height), "image's height"), whole_pixels(value(row, width), "image's width")};
    };
    if (is_filled(row, Column::image_width)) return size(Column::image_width, Column::image_height);
    // Beside all four sides, these are the image's, as in TensorFlow's and Roboflow's tables, unless they repeat the
    // box.
    if (!table_.has_corners() || !is_filled(row, Column::width) || !is_filled(row, Column::height)) return std::nullopt;
    if (box && std::abs(value(row, Column::width) - box->width()) < 1.5 &&
        std::abs(value(row, Column::height) - box->height()) < 1.5)
      return std::nullopt;
    return size(Column::width, Column::height);
  }

  void read_row(const Row& row) {
    table_.check_width(row);
    ImageKey key;
    bool has_box = false;
    for (const auto& [meaning, field] : std::views::zip(table_.meanings(), row.fields)) {
      if (identifies_image(meaning)) key.add(meaning, field);
      has_box |= meaning >= Column::label && meaning <= Column::bottom && !field.empty();
    }
    require(!key.full_name.empty() || (has_box && !table_.has(Column::image)), "the row names no image");
    const std::optional<Box> box = has_box ? std::optional(box_of(row)) : std::nullopt;
    Scene& scene = scenes_.named(key);
    if (const std::optional<Size> size = image_size(row, box)) {
      require(scene.camera.picture == Size{} || scene.camera.picture == *size, "an earlier row gives ", scene.name,
              " another size");
      scene.camera.picture = *size;
    }
    if (is_filled(row, Column::focal)) {
      const double focal = positive(value(row, Column::focal), "focal length");
      require(scene.camera.focal.value_or(focal) == focal, "an earlier row gives ", scene.name,
              " another focal length");
      scene.camera.focal = focal;
    }
    if (!box) return;
    Detection object{.label = std::string(table_.field(row, Column::label)), .box = *box, .row = row.line};
    if (classes_) object.label = named_class(object.label, *classes_);
    if (is_filled(row, Column::distance)) object.distance = positive(value(row, Column::distance), "distance");
    if (is_filled(row, Column::score)) object.score = value(row, Column::score);
    scene.objects.push_back(std::move(object));
  }

  BoxTable table_;
  DecimalStyle numbers_;
  std::optional<YoloDataset> classes_;
  ScenesByImage scenes_;
};

}  // namespace graphdepth::detail

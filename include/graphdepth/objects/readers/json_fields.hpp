#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "graphdepth/objects/readers/fields.hpp"

/// Checked access to JSON, whose errors are ours and name the field.
namespace graphdepth::detail::json {

using Value = nlohmann::json;

inline Value parse_file(const std::filesystem::path& path) {
  try {
    return Value::parse(read_file(path));
  } catch (const Value::exception& error) {
    const std::string_view message = error.what();
    fail(ErrorCode::invalid_file, path, " is not JSON in UTF-8: ", message.substr(message.find(' ') + 1, 200));
  }
}

inline bool has(const Value& object, const char* key) { return object.contains(key) && !object.at(key).is_null(); }

inline const Value& member(const Value& object, const char* key) {
  require(object.is_object(), "it is of type ", object.type_name(), ", not an object");
  require(has(object, key), "it has no `", key, "`");
  return object.at(key);
}

/// Empty if `object` lacks it.
inline const Value& list(const Value& object, const char* key) {
  static const Value none = Value::array();
  if (!has(object, key)) return none;
  require(object.at(key).is_array(), "its `", key, "` is not a list");
  return object.at(key);
}

inline double number(const Value& value, const char* field) {
  if (value.is_number()) return value.get<double>();
  return number_in(value.is_string() ? value.get<std::string>() : value.type_name(), field);
}

inline std::optional<double> optional_number(const Value& object, const char* key) {
  return has(object, key) ? std::optional(number(object.at(key), key)) : std::nullopt;
}

/// A name or an id as text, in which 7, 7.0 and "7" are equal.
inline std::string name(const Value& object, const char* key) {
  const Value& value = member(object, key);
  if (value.is_number()) return value.is_number_float() ? significant(value.get<double>(), 17) : value.dump();
  require(value.is_string(), "its `", key, "` is of type ", value.type_name(), ", not a number or a name");
  std::string result(trimmed(value.get_ref<const std::string&>()));
  require(result.find_first_of("\0\r\n", 0, 3) == std::string::npos, "its `", key, "` holds a line break or a NUL");
  return result;
}

/// Ultralytics' box: {x1, y1, x2, y2}, which go on to x4 and y4 if it is rotated.
inline Box corner_box(const Value& box) {
  const auto coordinate = [&](const char* key) { return number(member(box, key), key); };
  std::vector<double> points{coordinate("x1"), coordinate("y1"), coordinate("x2"), coordinate("y2")};
  if (!has(box, "x3")) return {points[0], points[1], points[2], points[3]};
  for (const char* key : {"x3", "y3", "x4", "y4"}) points.push_back(coordinate(key));
  return polygon_bounds(points);
}

/// Adds the fields that any object may have.
inline Detection detection(const Value& entry, std::string label, const Box& box, Index row) {
  const std::optional<double> distance = optional_number(entry, "distance");
  if (distance) positive(*distance, "distance");
  return {.label = std::move(label),
          .box = box,
          .distance = distance,
          .row = row,
          .score = optional_number(entry, has(entry, "score") ? "score" : "confidence")};
}

}  // namespace graphdepth::detail::json

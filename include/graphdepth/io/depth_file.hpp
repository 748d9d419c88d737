#pragma once

#include <algorithm>
#include <bit>
#include <bitset>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "graphdepth/io/codec.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/io/npy.hpp"
#include "graphdepth/io/pfm.hpp"

namespace graphdepth {
namespace detail {

template <class Sample>
FloatImage decode_grey_png(std::string_view file, const ImageHeader& header) {
  const int channels = header.grey ? 1 : 3;
  const auto decoded = decode_samples(file, channels, sizeof(Sample));
  const auto* samples = static_cast<const Sample*>(decoded.get());
  const Index pixels = header.height * header.width;
  if (header.grey) return {header.height, header.width, {samples, samples + pixels}};
  FloatImage map{header.height, header.width, std::vector<float>(pixels)};
  for (float& value : map.values) {
    require(samples[0] == samples[1] && samples[0] == samples[2],
            "it is a colour image; depth must be a grey PNG, NPY or PFM file of the values themselves");
    value = samples[0];
    samples += 3;
  }
  return map;
}

inline StoredDepth decode_depth_png(std::string_view file) {
  const ImageHeader header = png_header(file);
  const bool is_16_bit = header.bits == 16;
  return {is_16_bit ? decode_grey_png<std::uint16_t>(file, header) : decode_grey_png<std::uint8_t>(file, header),
          {NumberFormat::Kind::unsigned_integer, is_16_bit ? 2 : 1},
          parse_number<double>(header.units_per_metre)};
}

inline double choose_units_per_metre(const StoredDepth& stored, std::optional<double> declared) {
  const auto largest = [&] { return std::ranges::max(stored.values.values); };
  const bool is_floating = stored.format.kind == NumberFormat::Kind::floating;
  const double units = declared.value_or(stored.units_per_metre.value_or(is_floating ? 1 : 1000));
  require(is_finite(units) && units > 0, "its depth scale must be a positive number of units per metre, not ", units);
  require(units == stored.units_per_metre.value_or(units), "it records ", stored.units_per_metre.value_or(0),
          " units per metre, not ", units, "; leave the depth scale (DataOptions::units_per_metre) out");
  if (stored.format.bytes == 1 && units == 1000) {
    fail("it is 8-bit, with values from 0 to ", largest(), ", which cannot be millimetres; set the depth scale ",
         "(DataOptions::units_per_metre) to its units per metre, such as 25.5 if 255 means 10 m");
  }
  return units;
}

/// Whether 16-bit values have the pattern of millimetres below 16 m that are rotated left by three bits: many different
/// values, none of which has bit 1 or bit 2 set.
inline bool looks_rotated(const StoredDepth& stored) {
  if (!stored.format.is_uint16() || stored.units_per_metre) return false;
  std::bitset<8192> seen;
  for (const float value : stored.values.values) {
    const auto bits = static_cast<unsigned>(value);
    if (bits == 0xffff) continue;
    if ((bits & 6) != 0) return false;
    seen.set(bits >> 3);
  }
  return seen.count() >= 32;
}

}  // namespace detail

/// The numbers in a PNG, NPY or PFM file, whatever its name. codecs.hpp adds TIFF and NPZ.
inline StoredDepth read_stored_depth(const std::filesystem::path& path) {
  const std::string file = read_file(path);
  try {
    if (file.starts_with(detail::png_signature)) return detail::decode_depth_png(file);
    if (file.starts_with(detail::npy_signature)) return detail::decode_npy(file);
    if (file.starts_with("Pf") || file.starts_with("PF")) return detail::decode_pfm(file);
    using enum detail::FileFormat::Decoder;
    const detail::FileFormat format = detail::format_of(file);
    require(format.decoder == tiff || format.decoder == npz, "it is ", format.name,
            "; depth must be a PNG, NPY, NPZ, PFM or TIFF file");
    return detail::codecs_for(format).decode_depth(file, format);
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", path);
  }
}

/// Metres, with zero where depth is missing. Unless the caller or the file gives a scale, integers are millimetres and
/// floats are metres.
inline FloatImage to_metres(StoredDepth stored, std::optional<double> units_per_metre,
                            const std::filesystem::path& path, float no_reading = 0) {
  try {
    const auto units = float(detail::choose_units_per_metre(stored, units_per_metre));
    for (float& value : stored.values.values) value = is_valid_depth(value) && value != no_reading ? value / units : 0;
  } catch (const Error& error) {
    fail_in_file(error, "cannot read ", path);
  }
  return std::move(stored.values);
}

/// SUN RGB-D and SUN3D store millimetres rotated left by three bits. That is this scale up to 8.191 m, where it wraps.
inline constexpr double rotated_units_per_metre = 8000;

/// Makes those values millimetres.
inline void undo_bit_rotation(StoredDepth& stored) {
  for (float& value : stored.values.values)
    value = value == 0xffff ? 0 : float(std::rotr(static_cast<std::uint16_t>(value), 3));
}

/// The same from a file, with two conventions of depth cameras: 65535 means no reading, unless the file records its
/// scale and so is one of ours; and `rotated_units_per_metre` undoes the rotation where the values show it.
inline FloatImage read_depth(const std::filesystem::path& path, std::optional<double> units_per_metre = {}) {
  StoredDepth stored = read_stored_depth(path);
  const float no_reading = stored.units_per_metre ? 0 : 0xffff;
  if (units_per_metre == rotated_units_per_metre && detail::looks_rotated(stored)) {
    undo_bit_rotation(stored);
    return to_metres(std::move(stored), 1000, path);
  }
  if (!units_per_metre && detail::looks_rotated(stored)) {
    // Millimetres in steps of 8 share the pattern, but neither wrap nor reach far beyond a depth camera's range.
    const auto betrays_rotation = [&](float value) {
      return value != no_reading && (value > 10'000 || static_cast<unsigned>(value) % 8 == 1);
    };
    require(std::ranges::none_of(stored.values.values, betrays_rotation), ErrorCode::invalid_file, "cannot read ", path,
            ": its values come in steps of 8, as SUN RGB-D's rotated bits do; set the depth scale "
            "(DataOptions::units_per_metre) to 8000 for those, or to 1000 for millimetres");
  }
  return to_metres(std::move(stored), units_per_metre, path, no_reading);
}

}  // namespace graphdepth

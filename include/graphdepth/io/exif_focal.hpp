#pragma once

// EXIF describes the frame that the camera saved, and editors copy it unchanged into resized and cropped files. So a
// focal length is taken from it only where the tags agree with each other and with the image's size.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "graphdepth/io/exif.hpp"
#include "graphdepth/util/strings.hpp"
#include "graphdepth/vision/camera.hpp"

namespace graphdepth::detail {

/// The value of an XMP property, written as an attribute or as an element.
[[gnu::cold, gnu::noinline]] inline std::string_view xmp_property(std::string_view xmp, std::string_view name) {
  const std::size_t at = xmp.find(name);
  if (at == std::string_view::npos) return {};
  std::string_view rest = slice(xmp, at + name.size(), 64);
  return take_word(rest, "=\"'<> \t\r\n");
}

/// Works out an image's focal length from its metadata.
class ExifFocal {
 public:
  std::optional<double> pixels;
  std::string note;  ///< Why a recorded focal length was dropped, or what was assumed to get it.
  bool is_panorama = false;

  /// `stored` is the image's size before any rotation.
  [[gnu::cold, gnu::noinline]] ExifFocal(const Exif& exif, std::string_view xmp, Size stored)
      : exif_(exif),
        stored_(stored),
        frame_(recorded_frame(exif).value_or(stored)),
        millimetres_(exif.number(Tag::focal_length)),
        equivalent_(exif.number(Tag::focal_length_in_35mm_film)),
        zoom_(std::max(exif.number(Tag::digital_zoom_ratio), 1.0)) {
    constexpr double apple_panorama = 6;
    const bool has_lens = equivalent_ > 0 || millimetres_ > 0;
    is_panorama = !xmp_property(xmp, "GPano:ProjectionType").empty() ||
                  exif.number(Tag::custom_rendered) == apple_panorama || (has_lens && aspect(frame_) > widest_mode);
    if (!has_lens) return;
    pixels = is_panorama              ? drop("it does not describe a panorama")
             : is_cropped_by_xmp(xmp) ? drop("an editor has cropped the image")
                                      : work_out();
  }

 private:
  using Tag = Exif::Tag;

  /// The aspects of cameras' wide modes, from 16:9 to 21:9. They use the sensor's whole width.
  static constexpr double narrowest_mode = 1.75, widest_mode = 2.4;

  static double long_side(Size size) { return double(std::max(size.height, size.width)); }
  static double short_side(Size size) { return double(std::min(size.height, size.width)); }
  static double aspect(Size size) { return long_side(size) / short_side(size); }
  bool frame_is(double ratio) const { return std::abs(aspect(frame_) / ratio - 1) < 0.02; }
  bool frame_is_wide() const { return aspect(frame_) >= narrowest_mode; }

  /// Some editors rewrite one of EXIF's two sizes and keep the other, so the larger is the camera's.
  static std::optional<Size> recorded_frame(const Exif& exif) {
    const Size first{Index(exif.number(Tag::image_length)), Index(exif.number(Tag::image_width))};
    const Size second{Index(exif.number(Tag::pixel_y_dimension)), Index(exif.number(Tag::pixel_x_dimension))};
    const Size larger = first.area() > second.area() ? first : second;
    return larger.area() > 0 ? std::optional(larger) : std::nullopt;
  }

  /// Lightroom and Camera Raw record their crop as fractions of the frame, and record no size.
  static bool is_cropped_by_xmp(std::string_view xmp) {
    const auto edge = [&](const char* name, double whole) {
      return parse_number<double>(xmp_property(xmp, name)).value_or(whole);
    };
    const double kept = std::min(edge("crs:CropRight", 1) - edge("crs:CropLeft", 0),
                                 edge("crs:CropBottom", 1) - edge("crs:CropTop", 0));
    return xmp_property(xmp, "crs:HasCrop") == "True" && kept < 0.97;
  }

  template <class... Parts>
  std::optional<double> drop(const Parts&... reason) {
    note = text("EXIF's focal length is not used: ", reason...);
    return std::nullopt;
  }

  [[gnu::cold, gnu::noinline]] std::optional<double> work_out() {
    const std::optional<double> scale = scale_from_frame();
    if (!scale) {
      return drop("it is for a frame of ", frame_.width, "x", frame_.height,
                  ", from which this was cropped and perhaps resized");
    }
    const bool is_camera_shape = frame_is(4.0 / 3) || frame_is(3.0 / 2) || frame_is_wide();
    const std::optional<double> in_frame = equivalent_ > 0 && is_camera_shape ? from_equivalent()
                                           : is_camera_shape
                                               ? from_sensor()
                                               : drop("the image has no sensor's shape, so it has been cropped");
    if (!in_frame) return std::nullopt;
    const double focal = *in_frame * *scale;
    return FocalLength::is_possible(focal, stored_) ? focal : drop("no pinhole camera has it");
  }

  /// The image's pixels for each of the frame's, if it is either the whole frame resized or a crop that keeps a side.
  std::optional<double> scale_from_frame() const {
    const auto is_crop_of = [&](Size frame) {
      return (stored_.width == frame.width && stored_.height < frame.height) ||
             (stored_.height == frame.height && stored_.width < frame.width);
    };
    const double scale = long_side(stored_) / long_side(frame_);
    const bool is_resized =
        std::abs(short_side(frame_) * scale - short_side(stored_)) <= std::max(1.0, 0.005 * short_side(stored_));
    // An upright crop of a landscape frame can also be that frame rotated and resized.
    if (is_resized) return is_crop_of(frame_) && scale != 1 ? std::nullopt : std::optional(scale);
    const bool was_rotated = stored_.height > frame_.height || stored_.width > frame_.width;
    return is_crop_of(was_rotated ? Size{frame_.width, frame_.height} : frame_) ? std::optional(1.0) : std::nullopt;
  }

  /// The equivalent is over the whole sensor's diagonal, so a wide mode is first given its top and bottom back.
  [[gnu::cold]] std::optional<double> from_equivalent() {
    const double crop_factor = millimetres_ > 0 ? equivalent_ / millimetres_ : 0;
    double diagonal = frame_.diagonal();
    if (frame_is_wide()) {
      // Full frame, APS-C and one-inch sensors are 3:2, and the others 4:3.
      const bool is_3_by_2 = (crop_factor > 0.9 && crop_factor < 1.8) || (crop_factor > 2.6 && crop_factor < 2.9);
      diagonal = long_side(frame_) * std::hypot(1, is_3_by_2 ? 2.0 / 3 : 3.0 / 4);
      note = text("the image is taken to span the width of a ", is_3_by_2 ? "3:2" : "4:3", " sensor");
    }
    const double focal = equivalent_ * diagonal / FocalLength::film_diagonal;
    // Makers differ on whether the equivalent includes digital zoom. No sensor has a crop factor over 10, and no main
    // camera is wider than 23 mm, which settles most cases.
    if (zoom_ < 1.02 || made_by("apple") || made_by("canon") || crop_factor > 10) return focal;
    if (equivalent_ / zoom_ > 22.5 || crop_factor > 8)
      return drop("it may or may not include the digital zoom of ", significant(zoom_, 3));
    note += text(note.empty() ? "" : "; ", "EXIF's focal length is multiplied by its digital zoom of ",
                 significant(zoom_, 3));
    return focal * zoom_;
  }

  [[gnu::cold]] std::optional<double> from_sensor() {
    const double unit = exif_.number(Tag::focal_plane_resolution_unit);
    const double millimetres_per_unit = unit == 3 ? 10 : unit == 4 ? 1 : unit == 5 ? 0.001 : 25.4;
    // Canon counts the pixels that digital zoom makes. Other makers count the sensor's.
    const double resolution = exif_.number(Tag::focal_plane_x_resolution) / (made_by("canon") ? zoom_ : 1);
    if (resolution == 0) return drop("it gives neither a 35 mm equivalent nor the sensor's size");
    const double pitch = millimetres_per_unit / resolution;
    if (!is_whole_sensor(long_side(frame_) * pitch, pitch)) {
      return drop("it implies a sensor ", significant(long_side(frame_) * pitch, 3),
                  " mm wide, so the image has been resized or cropped");
    }
    return millimetres_ / pitch * zoom_;
  }

  /// An editor that rewrites the recorded size leaves the sensor's resolution, and so implies a sensor that nobody
  /// makes. Both arguments are in millimetres.
  bool is_whole_sensor(double width, double pitch) const {
    // No sensor has such large pixels, so the resolution was written for this size.
    if (pitch > 0.009) return width > 3 && width < 55;
    struct Format {
      double min_width, max_width, aspect, max_pitch;
    };
    static constexpr auto formats = std::to_array<Format>({{5.2, 10, 4.0 / 3, 0.009},      // compacts and phones
                                                           {12.7, 13.4, 3.0 / 2, 0.0029},  // one inch
                                                           {17, 19, 4.0 / 3, 0.007},       // Four Thirds
                                                           {22, 24.2, 3.0 / 2, 0.009},     // APS-C
                                                           {27.7, 29, 3.0 / 2, 0.009},     // APS-H
                                                           {35, 37.5, 3.0 / 2, 0.009},     // full frame
                                                           {43, 55, 4.0 / 3, 0.009}});     // medium format
    // Small sensors come in every width, so there only an editor's name can show a resize.
    if (width < 10 && frame_ == stored_ && !exif_.string(Tag::software).empty()) return false;
    return std::any_of(formats.begin(), formats.end(), [&](const Format& format) {
      const bool has_shape = frame_is(format.aspect) || (frame_is_wide() && (format.aspect > 1.4 || pitch < 0.0023));
      return has_shape && width >= format.min_width && width <= format.max_width && pitch <= format.max_pitch;
    });
  }

  [[gnu::cold, gnu::noinline]] bool made_by(std::string_view maker) const {
    return lower_case(std::string(exif_.string(Tag::make))).starts_with(maker);
  }

  Exif exif_;
  Size stored_, frame_;
  double millimetres_, equivalent_, zoom_;
};

}  // namespace graphdepth::detail

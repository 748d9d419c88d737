// Translates between graphdepth/c_api.h and the C++ API.

#include <graphdepth/c_api.h>

#include <graphdepth/calibrated_predictor.hpp>
#include <graphdepth/fusion/stream.hpp>
#include <graphdepth/io/codecs.hpp>
#include <graphdepth/io/image.hpp>
#include <graphdepth/models/focal_used.hpp>
#include <mutex>

namespace gd = graphdepth;

struct graphdepth_predictor {
  gd::Predictor plain;
  std::int32_t precision;
  std::optional<gd::CalibratedPredictor> calibrated{};
};

struct graphdepth_stream {
  std::mutex mutex;
  gd::DepthStream stream;
};

namespace {

struct Photo : graphdepth_photo {
  gd::Image owned;
  std::string warning_lines{};
};

/// Not a string, so that running out of memory can be reported too.
thread_local std::array<char, 2048> last_error{};

graphdepth_status failed(graphdepth_status status, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return status;
}

graphdepth_status guarded(gd::FunctionRef<void()> work) noexcept {
  try {
    work();
    return GRAPHDEPTH_OK;
  } catch (const gd::Error& error) {
    using enum gd::ErrorCode;
    const gd::ErrorCode code = error.code();
    return failed(code == invalid_argument ? GRAPHDEPTH_INVALID_ARGUMENT
                  : code == io             ? GRAPHDEPTH_IO
                  : code == invalid_file   ? GRAPHDEPTH_INVALID_FILE
                  : code == out_of_memory  ? GRAPHDEPTH_OUT_OF_MEMORY
                                           : GRAPHDEPTH_INTERNAL_ERROR,
                  error.what());
  } catch (const std::bad_alloc&) {
    return failed(GRAPHDEPTH_OUT_OF_MEMORY, "there is not enough memory");
  } catch (const std::exception& error) {
    return failed(GRAPHDEPTH_INTERNAL_ERROR, error.what());
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) gd::fail("`", name, "` is null");
  return *pointer;
}

/// For an enum whose C constants have the same values.
template <class Enum>
Enum enum_of(std::int32_t value, Enum last, const char* name) {
  gd::require(value >= 0 && value <= int(last), value, " is not a ", name);
  return static_cast<Enum>(value);
}
static_assert(GRAPHDEPTH_YUYV == int(gd::PixelFormat::yuyv) &&
              GRAPHDEPTH_BT709_FULL == int(gd::YuvEncoding::bt709_full) &&
              GRAPHDEPTH_FOCAL_ASSUMED == int(gd::FocalSource::assumed));

std::optional<double> unless_zero(double value) { return value == 0 ? std::nullopt : std::optional(value); }

gd::ImageView view_of(const graphdepth_image* pointer) {
  const graphdepth_image& image = given(pointer, "image");
  const gd::ImageView view{image.pixels,
                           image.height,
                           image.width,
                           enum_of(image.format, gd::PixelFormat::yuyv, "pixel format"),
                           image.row_stride,
                           unless_zero(image.exif_focal),
                           enum_of(image.encoding, gd::YuvEncoding::bt709_full, "YUV encoding"),
                           {image.chroma[0], image.chroma[1]},
                           image.chroma_stride};
  view.check();
  return view;
}

gd::PredictOptions options_of(const graphdepth_options& options) {
  gd::require(int{options.focal != 0} + int{options.focal_35mm != 0} + int{options.fov != 0} <= 1,
              "give only one of focal, focal_35mm and fov");
  gd::require(options.size >= GRAPHDEPTH_LARGE && options.size <= GRAPHDEPTH_SMALL, options.size, " is not a size");
  gd::PredictOptions converted{
      .size = std::array{gd::InputSize::large, gd::InputSize::medium, gd::InputSize::small}[options.size]};
  if (options.focal != 0) converted.focal = options.focal;
  if (options.focal_35mm != 0) converted.focal = gd::FocalLength::from_35mm(options.focal_35mm);
  if (options.fov != 0) converted.focal = gd::FocalLength::from_fov(options.fov);
  return converted;
}

gd::Calibration calibration_of(const graphdepth_camera& camera) {
  gd::require(camera.width > 0 && camera.height <= gd::max_image_pixels / camera.width, "a camera's images cannot be ",
              camera.width, "x", camera.height);
  return {{camera.height, camera.width},
          camera.fx,
          camera.fy,
          camera.cx,
          camera.cy,
          std::to_array(camera.distortion),
          camera.is_fisheye != 0 ? gd::DistortionModel::equidistant : gd::DistortionModel::radial_tangential,
          camera.roll_degrees};
}

graphdepth_map& map_for(const gd::ImageView& image, graphdepth_map* pointer) {
  graphdepth_map& map = given(pointer, "map");
  gd::require(map.size == image.height * image.width, "a map of ", map.size, " floats does not fit an image of ",
              image.width, "x", image.height);
  const auto apart =
      std::abs(reinterpret_cast<std::intptr_t>(map.depth) - reinterpret_cast<std::intptr_t>(map.uncertainty));
  gd::require(map.depth == nullptr || map.uncertainty == nullptr || apart >= map.size * gd::Index{sizeof(float)},
              "the depth and uncertainty buffers overlap");
  return map;
}

void copy_into(graphdepth_map& to, const gd::DepthMap& from) {
  if (to.depth != nullptr) std::ranges::copy(from.depth.values, to.depth);
  if (to.uncertainty != nullptr) std::ranges::copy(from.uncertainty.values, to.uncertainty);
}

/// Applies `correct`, which has the signature of DepthStream::update, to a copy. So a failure leaves the map as it was.
template <class Correct>
void correct_map(graphdepth_map* pointer, const graphdepth_image* image, const graphdepth_points& points,
                 graphdepth_report* report, const Correct& correct) {
  const gd::ImageView view = view_of(image);
  graphdepth_map& map = map_for(view, pointer);
  const auto copied = [&](const float& first) {
    return gd::FloatImage{view.height, view.width, {&first, &first + map.size}};
  };
  gd::DepthMap own{copied(given(map.depth, "depth")), copied(given(map.uncertainty, "uncertainty")),
                   unless_zero(map.focal)};
  gd::require(points.count >= 0 && points.count <= gd::max_image_pixels, points.count, " is not a count of points");
  std::vector<gd::DepthPoint> measured;
  for (gd::Index i = 0; i < points.count; ++i) {
    const auto [x, y, depth, deviation] = (&given(points.points, "points"))[i];
    measured.push_back({x, y, depth, unless_zero(deviation)});
  }
  const auto [is_cut, counts] = correct(own, view, measured, gd::PointOptions{points.trust_unit != 0});
  copy_into(map, own);
  if (report != nullptr) *report = {counts.used, counts.outvoted, counts.invalid, counts.scale, int{is_cut}};
}

}  // namespace

const char* graphdepth_version() { return GRAPHDEPTH_VERSION; }
const char* graphdepth_last_error() { return last_error.data(); }

graphdepth_status graphdepth_set_threads(int32_t count) {
  return guarded([&] { gd::set_cpu_threads(count); });
}

graphdepth_status graphdepth_read_photo(const char* path, graphdepth_photo** photo) {
  return guarded([&] {
    given(photo, "photo") = nullptr;
#ifdef GRAPHDEPTH_WITH_CODECS
    gd::enable_codecs();
#endif
    auto read = std::make_unique<Photo>(Photo{{}, gd::read_image(&given(path, "path"))});
    const gd::Image& image = read->owned;
    for (const std::string& warning : image.warnings) read->warning_lines += warning + '\n';
    read->image.pixels = image.pixels.data();
    read->image.height = image.height;
    read->image.width = image.width;
    read->image.exif_focal = image.exif_focal.value_or(0);
    read->focal_note = image.focal_note.c_str();
    read->warnings = read->warning_lines.c_str();
    *photo = read.release();
  });
}

void graphdepth_free_photo(graphdepth_photo* photo) { delete static_cast<Photo*>(photo); }

graphdepth_status graphdepth_load(const char* weights, int32_t precision, const graphdepth_camera* camera,
                                  graphdepth_predictor** predictor) {
  return guarded([&] {
    given(predictor, "predictor") = nullptr;
    gd::require(precision >= GRAPHDEPTH_FLOAT32 && precision <= GRAPHDEPTH_AUTO, precision, " is not a precision");
    constexpr std::array precisions{gd::Precision::float32, gd::Precision::bfloat16, gd::Precision::int8,
                                    gd::Precision::w8a16};
    const gd::Safetensors file = gd::Safetensors::open(&given(weights, "weights"));
    if (precision == GRAPHDEPTH_AUTO)
      precision = std::int32_t(std::ranges::find(precisions, gd::auto_precision(file)) - precisions.begin());
    auto loaded =
        std::make_unique<graphdepth_predictor>(gd::Predictor(file, {.precision = precisions[precision]}), precision);
    if (camera != nullptr) loaded->calibrated.emplace(loaded->plain, calibration_of(*camera));
    *predictor = loaded.release();
  });
}

void graphdepth_free_predictor(graphdepth_predictor* predictor) { delete predictor; }

graphdepth_status graphdepth_get_precision(const graphdepth_predictor* predictor, int32_t* precision) {
  return guarded([&] { given(precision, "precision") = given(predictor, "predictor").precision; });
}

graphdepth_status graphdepth_predict(const graphdepth_predictor* predictor, const graphdepth_image* image,
                                     const graphdepth_options* options, graphdepth_map* map) {
  return guarded([&] {
    const auto& [plain, precision, calibrated] = given(predictor, "predictor");
    const gd::ImageView view = view_of(image);
    const gd::PredictOptions chosen = options_of(options != nullptr ? *options : graphdepth_options{});
    graphdepth_map& out = map_for(view, map);
    gd::DepthMap result;
    if (calibrated) {
      gd::require(!chosen.focal, "a predictor with a camera takes no other focal length");
      result = calibrated->predict(view, chosen.size);
      copy_into(out, result);
    } else {
      plain.predict_into(view, out.depth, out.uncertainty, chosen);
      std::tie(result.focal, result.focal_source) = gd::focal_used(plain.lens(), view, chosen.focal);
    }
    out.focal = result.focal.value_or(0);
    out.focal_source = int(result.focal_source);
  });
}

graphdepth_status graphdepth_correct(graphdepth_map* map, const graphdepth_image* image,
                                     const graphdepth_points* points, graphdepth_report* report) {
  return guarded([&] {
    correct_map(map, image, given(points, "points"), report,
                [](auto&&... arguments) { return gd::StreamReport{false, gd::correct_with_points(arguments...)}; });
  });
}

graphdepth_status graphdepth_create_stream(graphdepth_stream** stream) {
  return guarded([&] {
    graphdepth_stream*& created = given(stream, "stream");
    created = new graphdepth_stream;
  });
}

void graphdepth_free_stream(graphdepth_stream* stream) { delete stream; }

graphdepth_status graphdepth_update_stream(graphdepth_stream* stream, graphdepth_map* map,
                                           const graphdepth_image* image, const graphdepth_points* points,
                                           graphdepth_report* report) {
  return guarded([&] {
    const std::lock_guard lock(given(stream, "stream").mutex);
    correct_map(map, image, points != nullptr ? *points : graphdepth_points{}, report,
                [&](auto&&... arguments) { return stream->stream.update(arguments...); });
  });
}

graphdepth_status graphdepth_reset_stream(graphdepth_stream* stream) {
  return guarded([&] {
    const std::lock_guard lock(given(stream, "stream").mutex);
    stream->stream.reset();
  });
}

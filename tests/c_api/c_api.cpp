#include <graphdepth/c_api.h>

#include <graphdepth/calibrated_predictor.hpp>
#include <graphdepth/fusion/stream.hpp>
#include <graphdepth/io/image.hpp>
#include <graphdepth/models/save_model.hpp>

#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

/// One small model and one image, for both APIs.
struct Both {
  Scratch scratch;
  std::string weights = scratch / "small.safetensors";
  Predictor predictor = (save_model(small_model(), small_lens, weights), Predictor::load(weights));
  std::shared_ptr<graphdepth_predictor> handle = load(nullptr);
  Image image = waves(48, 64);
  graphdepth_image pixels{image.pixels.data(), 48, 64, GRAPHDEPTH_RGB, 0, 0, {}, 0, 0};
  std::vector<float> depth = std::vector<float>(48UZ * 64), uncertainty = depth;
  graphdepth_map map{depth.data(), uncertainty.data(), std::ssize(depth), 0, 0};

  std::shared_ptr<graphdepth_predictor> load(const graphdepth_camera* camera) const {
    graphdepth_predictor* loaded = nullptr;
    REQUIRE(graphdepth_load(weights.c_str(), GRAPHDEPTH_FLOAT32, camera, &loaded) == GRAPHDEPTH_OK);
    return {loaded, graphdepth_free_predictor};
  }

  void check_equals(const DepthMap& expected) const {
    CHECK(map_error(depth, expected.depth.values) < 1e-5);
    CHECK(map_error(uncertainty, expected.uncertainty.values) < 1e-5);
    CHECK(map.focal == expected.focal);
    CHECK(map.focal_source == int(expected.focal_source));
  }
};

void check_fails(graphdepth_status status, const char* cause,
                 graphdepth_status expected = GRAPHDEPTH_INVALID_ARGUMENT) {
  CHECK(status == expected);
  check_mentions(graphdepth_last_error(), {cause});
}

}  // namespace

TEST_CASE_FIXTURE(Both, "C predicts, rectifies, corrects and steadies as C++ does") {
  CHECK(graphdepth_predict(handle.get(), &pixels, nullptr, &map) == GRAPHDEPTH_OK);
  check_equals(predictor.predict(image));

  const graphdepth_camera camera{48, 64, 60, 61, 30, 25, {-0.1, 0.01}, 90, 0};
  CHECK(graphdepth_predict(load(&camera).get(), &pixels, nullptr, &map) == GRAPHDEPTH_OK);
  check_equals(CalibratedPredictor(predictor, {{48, 64}, 60, 61, 30, 25, {-0.1, 0.01}, {}, 90}).predict(image));

  const graphdepth_options wide{0, 0, 80, GRAPHDEPTH_LARGE};
  DepthMap expected = predictor.predict(image, {FocalLength::from_fov(80)});
  CHECK(graphdepth_predict(handle.get(), &pixels, &wide, &map) == GRAPHDEPTH_OK);
  check_equals(expected);

  const std::array<graphdepth_point, 2> measured{{{10, 20, 3, 0}, {-5, 0, 1, 0.1}}};
  const std::vector<DepthPoint> same{{10, 20, 3}, {-5, 0, 1, 0.1}};
  const graphdepth_points points{measured.data(), 2, 0};
  graphdepth_report report{};
  CHECK(graphdepth_correct(&map, &pixels, &points, &report) == GRAPHDEPTH_OK);
  CHECK(report.scale == doctest::Approx(correct_with_points(expected, image, same).scale));
  CHECK((report.used == 1 && report.invalid == 1));
  check_equals(expected);

  graphdepth_stream* stream = nullptr;
  REQUIRE(graphdepth_create_stream(&stream) == GRAPHDEPTH_OK);
  DepthStream own;
  for (const bool is_first : {true, false}) {
    CHECK(graphdepth_update_stream(stream, &map, &pixels, is_first ? &points : nullptr, &report) == GRAPHDEPTH_OK);
    CHECK(report.is_cut == int{own.update(expected, image, is_first ? same : std::vector<DepthPoint>()).is_cut});
    check_equals(expected);
  }
  CHECK(graphdepth_reset_stream(stream) == GRAPHDEPTH_OK);
  CHECK(graphdepth_update_stream(stream, &map, &pixels, nullptr, &report) == GRAPHDEPTH_OK);
  CHECK(report.is_cut == 1);
  graphdepth_free_stream(stream);
}

TEST_CASE_FIXTURE(Both, "A bad argument gives a status and a message") {
  graphdepth_predictor* none = handle.get();
  check_fails(graphdepth_load("absent", 0, nullptr, &none), "absent", GRAPHDEPTH_IO);
  CHECK(none == nullptr);
  check_fails(graphdepth_load(scratch.write("text", "no weights at all").c_str(), 0, nullptr, &none), "text",
              GRAPHDEPTH_INVALID_FILE);
  check_fails(graphdepth_load(nullptr, 0, nullptr, &none), "`weights` is null");
  check_fails(graphdepth_load(weights.c_str(), 9, nullptr, &none), "precision");
  const graphdepth_camera zeros{};
  check_fails(graphdepth_load(weights.c_str(), 0, &zeros, &none), "camera");
  check_fails(graphdepth_read_photo(weights.c_str(), nullptr), "`photo` is null");
  check_fails(graphdepth_set_threads(-1), "threads");
  check_fails(graphdepth_predict(nullptr, &pixels, nullptr, &map), "`predictor` is null");
  check_fails(graphdepth_predict(handle.get(), nullptr, nullptr, &map), "`image` is null");
  check_fails(graphdepth_predict(handle.get(), &pixels, nullptr, nullptr), "`map` is null");
  check_fails(graphdepth_update_stream(nullptr, &map, &pixels, nullptr, nullptr), "`stream` is null");
  const graphdepth_options twice{50, 26, 0, 0};
  check_fails(graphdepth_predict(handle.get(), &pixels, &twice, &map), "only one");

  const auto with = [&](auto member, auto value) {
    graphdepth_image changed = pixels;
    changed.*member = value;
    return graphdepth_predict(handle.get(), &changed, nullptr, &map);
  };
  check_fails(with(&graphdepth_image::format, 256), "pixel format");
  check_fails(with(&graphdepth_image::height, -48), "empty");
  check_fails(with(&graphdepth_image::height, 49), "does not fit");
  check_fails(with(&graphdepth_image::width, INT64_MAX), "limit");
  check_fails(with(&graphdepth_image::row_stride, INT64_MIN), "limit");
  check_fails(with(&graphdepth_image::exif_focal, std::nan("")), "focal length");

  for (const graphdepth_points points : {graphdepth_points{nullptr, 1, 0}, graphdepth_points{nullptr, -1, 0}})
    check_fails(graphdepth_correct(&map, &pixels, &points, nullptr), "points");
  map.uncertainty = map.depth + 1;
  check_fails(graphdepth_predict(handle.get(), &pixels, nullptr, &map), "overlap");
}

TEST_CASE_FIXTURE(Both, "A map that holds no prediction is survived") {
  graphdepth_stream* stream = nullptr;
  REQUIRE(graphdepth_create_stream(&stream) == GRAPHDEPTH_OK);
  const graphdepth_point measured{10, 20, 3, 0};
  const graphdepth_points points{&measured, 1, 1};
  Random random(3);
  for (int frame = 0; frame < 20; ++frame) {
    const std::array<float, 7> odd{0, -1, std::nanf(""), infinity(), 1e38F, 1e-44F, 2};
    const auto pick = [&] { return odd[frame % 2 == 0 ? frame / 2 % 7 : random.below(7)]; };
    std::ranges::generate(depth, pick);
    std::ranges::generate(uncertainty, pick);
    CHECK(graphdepth_update_stream(stream, &map, &pixels, &points, nullptr) <= GRAPHDEPTH_INVALID_ARGUMENT);
  }
  graphdepth_free_stream(stream);
}

}  // namespace graphdepth::testing

#include "graphdepth/objects.hpp"

#include "graphdepth/objects/metrics.hpp"
#include "graphdepth/objects/trainer.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

const Camera road_camera{{400, 1200}, 700};

/// Standing on level ground, 1.65 m below the camera.
Detection standing(const char* label, double height, double width, double aside, double metres) {
  const double scale = 700 / metres;
  return {label,
          {600 + scale * (aside - width / 2), 200 + scale * (1.65 - height), 600 + scale * (aside + width / 2),
           200 + scale * 1.65},
          metres};
}

/// Cars and children at one distance an image, whose brightness also tells it.
std::vector<Scene> made_up_streets(Index count, std::uint64_t seed) {
  Random random(seed);
  std::vector<Scene> scenes(count, {road_camera});
  for (Scene& scene : scenes) {
    const double metres = random.uniform(10, 50);
    for (Index i = random.below(4); i > 0; --i) {
      const double aside = random.uniform(-5, 5);
      scene.objects.push_back(i % 2 == 0 ? standing("Car", 1.5, 2, aside, metres)
                                         : standing("child", 1.1, 0.4, aside, metres));
    }
    scene.thumbnail = object_thumbnail(Image{2, 2, std::vector<std::uint8_t>(12, std::uint8_t(5 * metres))});
  }
  return scenes;
}

const ObjectModel& road_model() {
  static const ObjectModel model = load_object_model(GRAPHDEPTH_SOURCE_DIR "/weights/objects-road.safetensors");
  return model;
}

}  // namespace

TEST_CASE("Each object model learns, and is the same after saving" * doctest::test_suite("slow")) {
  const Scratch folder;
  const std::vector<Scene> training = made_up_streets(96, 1);
  const std::vector<Scene> unseen = made_up_streets(40, 2);
  for (const std::string name : object_network_names) {
    INFO(name);
    const Index epochs = name == "disnet" || name == "gcn" ? 60 : 12;
    const ObjectModel model = train_object_model(training, {{object_network_named(name)}, epochs});
    CHECK(model.config().classes == std::vector<std::string>{"car", "child"});
    const double metres_off = ObjectMetrics(outcomes_of(model, unseen)).mae;
    CHECK(metres_off < 4);  // The mean is off by 10.
    save_object_model(model, folder / "model.safetensors");
    CHECK(ObjectMetrics(outcomes_of(load_object_model(folder / "model.safetensors"), unseen)).mae == metres_off);
  }
}

TEST_CASE("Every object model trains through empty images, and repeats with its seed") {
  std::vector<Scene> scenes = made_up_streets(6, 1);
  scenes[0].objects.clear();
  for (const std::string name : object_network_names) {
    const auto error = [&](std::uint64_t seed) {
      return ObjectMetrics(outcomes_of(train_object_model(scenes, {{object_network_named(name)}, 1, seed}), scenes))
          .mae;
    };
    const double first = error(1);
    CHECK(first == error(1));
    CHECK(first != error(2));
  }
  const std::vector<Scene> unmeasured{{road_camera, {{"car", {1, 1, 9, 9}}}}};
  check_refused([&] { train_object_model(unmeasured); }, {"no object has a distance"});
  check_refused([&] { ObjectModel({ObjectNetwork::encoder_decoder}).predict(unmeasured[0]); }, {"needs the image"});
  check_refused([&] { ObjectModel({ObjectNetwork::encoder_decoder, 4}); }, {"multiple of 3"});
}

TEST_CASE("The road model measures a lone object, an unknown class, no object and a thousand" *
          doctest::test_suite("slow")) {
  const ObjectModel& model = road_model();
  CHECK(model.predict({road_camera}).empty());
  const ObjectDistance person = model.predict({road_camera, {standing("Person", 1.75, 0.6, 2, 20)}})[0];
  CHECK(person.metres == doctest::Approx(20).epsilon(0.1));
  const ObjectDistance stranger = model.predict({road_camera, {standing("llama", 1.75, 1.5, 2, 20)}})[0];
  CHECK_FALSE(model.knows("llama"));
  CHECK(stranger.metres == doctest::Approx(20).epsilon(0.25));
  CHECK(stranger.uncertainty > person.uncertainty);

  Random random;
  Scene crowd{road_camera};
  while (crowd.objects.size() < 1000)
    crowd.objects.push_back(standing("pedestrian", 1.75, 0.6, random.uniform(-6, 6), random.uniform(10, 45)));
  CHECK(ObjectMetrics(outcomes_of(model, {&crowd, 1})).abs_rel < 0.1);
}

TEST_CASE("The road model needs a focal length, and no lens changes its answer") {
  Scene scene{road_camera, {standing("car", 1.5, 2, 3, 25), standing("pedestrian", 1.7, 0.6, -2, 18)}};
  const double metres = road_model().predict(scene)[0].metres;
  for (const double zoom : {0.5, 2.0}) {
    const Scene zoomed = zoom_scene(scene, zoom);
    CHECK(zoomed.objects[0].box.height() == doctest::Approx(zoom * 42));
    CHECK(road_model().predict(zoomed)[0].metres == doctest::Approx(metres));
  }
  CHECK(zoom_scene(scene, 20).objects.empty());
  CHECK_FALSE(keep_uncut_targets(scene, 4).objects[1].distance.has_value());
  CHECK(keep_uncut_targets(scene, 4).objects[0].distance.has_value());
  scene.objects[1].box.right = 0;
  check_refused([&] { road_model().predict(scene); }, {"object 1", "empty or inverted"});
  check_refused([&] { road_model().predict({{road_camera.picture}, {scene.objects[0]}}); }, {"focal length"});
  check_refused([&] { road_model().predict({{road_camera.picture, 26}, {scene.objects[0]}}); }, {"millimetres"});
  check_refused([&] { road_model().predict({road_camera, {{"car", {0.4, 0.5, 0.6, 0.7}}}}); }, {"fractions"});
}

TEST_CASE("Neither a traffic light nor a tilted camera misleads the road model") {
  Scene scene{road_camera, {standing("car", 1.5, 2, 1, 25), standing("pedestrian", 1.7, 0.6, -2, 18)}};
  scene.objects.push_back({"traffic light", {200, 20, 230, 90}});
  CHECK(ObjectMetrics(outcomes_of(road_model(), {&scene, 1})).abs_rel < 0.1);
  scene.camera.principal_point = {600, 260};  // Five degrees.
  CHECK(ObjectMetrics(outcomes_of(road_model(), {&scene, 1})).abs_rel < 0.1);
}

TEST_CASE("Object scores, groups and outliers equal those worked out by hand") {
  const ObjectOutcomes outcomes{{"car", 700, 10, {11, 1}},
                                {"car", 720, 20, {18, 1}},
                                {"car", 1250, 30, {33, 1}},
                                {"van", 1250, 8, {12, 1}},
                                {"van", {}, 100, {200, 6}}};
  const ObjectMetrics scores(outcomes);
  CHECK(scores.mae == doctest::Approx(22));
  CHECK(scores.abs_rel == doctest::Approx(0.36));
  CHECK(scores.delta1 == doctest::Approx(0.6));
  CHECK(scores.expected_mae == doctest::Approx(2));
  const auto& [low, first, median, third, high, outliers] = scores.errors;
  CHECK(std::vector{low, first, median, third, high} == std::vector<double>{1, 2, 3, 4, 4});
  CHECK(outliers == std::vector<double>{100});
  const auto listed = [](const OutcomeGroups& groups) {
    std::string list;
    for (const auto& [name, members] : groups) list += text(name, ": ", members.size(), "; ");
    return list;
  };
  CHECK(listed(by_class(outcomes)) == "car: 3; van: 2; ");
  CHECK(listed(by_range(outcomes)) == "5-10 m: 1; 10-20 m: 1; 20-40 m: 2; over 80 m: 1; ");
  CHECK(listed(by_focal_length(outcomes)) == "unknown: 1; 700-720 px: 2; 1250 px: 2; ");
  // 100 m is four decades of 130 along an axis that starts at 190.
  check_mentions(box_plot_svg({{"a<b", scores.errors}}), {"a&#60;b", "M710 23v6"});
}

TEST_CASE("Folds keep a recording together, and cut other scenes into runs") {
  std::vector<Scene> scenes(6, {road_camera});
  CHECK(scene_folds(scenes, 3) == std::vector<Index>{0, 0, 1, 1, 2, 2});
  for (std::size_t i = 0; i < scenes.size(); ++i) scenes[i].recording = "abacab"[i];
  CHECK(scene_folds(scenes, 3) == std::vector<Index>{0, 1, 0, 2, 0, 1});
}

TEST_CASE("A depth map gives the distance of a box's middle, and an image its outline and label") {
  DepthMap map{{20, 20, std::vector<float>(400, 9)}, {20, 20, std::vector<float>(400, 0.5)}};
  for (Index i = 0; i < 36; ++i) map.depth(7 + i / 6, 7 + i % 6) = 2;
  CHECK(distance_in_box(map, {4, 4, 16, 16}).metres == 2);
  CHECK(distance_in_box(map, {19.8, -5, 30, 0.1}).uncertainty == 0.5);
  check_refused([&] { distance_in_box(map, {30, 0, 40, 5}); }, {"outside the image"});

  const Image drawn = draw_objects({100, 100, std::vector<std::uint8_t>(30000, 99)},
                                   std::vector<Detection>{{"car", {20, 40, 200, 80}}, {"van", {24, 40, 40, 80}}},
                                   std::vector<ObjectDistance>{{8, 1}, {9, 1}});
  const auto red_at = [&](Index y, Index x) { return drawn.pixels[(y * 100 + x) * 3]; };
  CHECK(red_at(60, 20) == 255);
  CHECK(red_at(60, 99) == 255);
  CHECK(red_at(60, 50) == 99);
  CHECK(red_at(27, 20) == 22);
  CHECK(red_at(81, 24) == 22);  // The farther object's label moves below its box.
}

}  // namespace graphdepth::testing

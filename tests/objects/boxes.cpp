#include "graphdepth/io/png_writer.hpp"
#include "graphdepth/objects/readers/scenes.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

constexpr const char* kitti_car = "Car 0.00 0 -1.57 100 50 300 150 1.5 1.6 3.9 1.0 1.7 12.5 -1.5\n";
constexpr const char* kitti_camera = "P1: 1 0 2 0 0 1 3 0 0 0 1 0\nP2: 700 0 410 44 0 700 190 0.2 0 0 1 0\n";

/// Each format's way to say: a car at (100, 50) to (300, 150) in an image of 800x400.
void check_car(const std::vector<Scene>& scenes, std::optional<double> distance) {
  REQUIRE(!scenes.empty());
  REQUIRE(scenes[0].objects.size() == 1);
  const Detection& car = scenes[0].objects[0];
  CHECK(detail::lower_case(car.label) == "car");
  CHECK(to_string(car.box) == "left 100, top 50, right 300, bottom 150");
  CHECK(car.distance == distance);
  CHECK(scenes[0].camera.picture == Size{400, 800});
}

const SceneOptions sized{.picture = Size{400, 800}};

}  // namespace

TEST_CASE("A KITTI folder gives labels, cameras and drives, for the frames of a split") {
  const Scratch folder;
  folder.write("training/label_2/000001.txt",
               text("DontCare -1 -1 -10 5 5 9 9 -1 -1 -1 -1000 -1000 -1000 -10\r\n", kitti_car));
  folder.write("training/label_2/000000.txt", "");
  folder.write("training/calib/000001.txt", kitti_camera);
  folder.write("mapping/train_rand.txt", "2,1");
  folder.write("mapping/train_mapping.txt", "day drive_a 1\nday drive_b 2\n");
  const std::vector<Scene> unsized = read_scenes(folder.root());
  CHECK(unsized[0].objects.empty());
  CHECK(unsized[1].camera.picture == Size{380, 820});

  write_png(folder / "training/image_2/000001.png", {400, 800, std::vector<std::uint8_t>(400 * 800 * 3)});
  const std::vector<Scene> scenes = read_scenes(folder.root(), {.split = folder.write("val.txt", "000001\n")});
  check_car(scenes, 12.5);
  CHECK(scenes.size() == 1);
  CHECK(scenes[0].objects[0].row == 2);
  CHECK(scenes[0].recording == "drive_a");
  CHECK(scenes[0].camera.focal == 700);
  CHECK(scenes[0].camera.centre().x == 410);
  CHECK(scenes[0].camera.centre().y == 190);
}

TEST_CASE("YOLO's shares become pixels, and its numbers names") {
  const Scratch folder;
  const auto boxes = folder.write("street.txt", "1 0.25 0.25 0.25 0.25 0.9\n");
  check_refused([&] { read_scenes(boxes, sized); }, {"line 1", "class 1", "SceneOptions::names"});
  folder.write("classes.txt", "person\ncar\n");
  check_car(read_scenes(boxes, sized), {});
  check_refused([&] { read_scenes(boxes); }, {"line 1", "SceneOptions::picture"});
  check_refused([&] { read_scenes(folder.write("pixels.txt", "1 200 100 200 100"), sized); }, {"from 0 to 1"});
}

TEST_CASE("COCO's data sets and lists of results are read, with their empty images") {
  const Scratch folder;
  const std::string annotation = R"({"image_id": 7, "category_id": 3, "bbox": [100, 50, 200, 100])";
  const auto set = folder.write("set.json", R"({"categories": [{"id": 3, "name": " car "}], "images": [
      {"id": 7, "file_name": "a.jpg", "width": 800, "height": 400}, {"id": 8, "file_name": "b.jpg"}],
      "annotations": [)" + annotation + R"(, "distance": 12.5}, )" +
                                                annotation + R"(, "iscrowd": 1}]})");
  check_car(read_scenes(set), 12.5);
  CHECK(read_scenes(set).size() == 2);
  const auto results = folder.write("results.json", "[" + annotation + R"(, "score": 0.9}])");
  check_car(read_scenes(results, {.names = set}), {});
  check_refused([&] { read_scenes(results); }, {"annotation 1", "category 3", "SceneOptions::names"});
  check_refused([&] { read_scenes(folder.write("cut.json", "[" + annotation)); }, {"cut.json", "not JSON"});
}

TEST_CASE("A table's columns are found by their names") {
  const Scratch folder;
  const auto read = [&](const char* table, const SceneOptions& options) {
    return read_scenes(folder.write("boxes.csv", table), options);
  };
  check_car(read("image,class,left,top,right,bottom,distance\na.jpg,car,100,50,300,150,12.5\n", sized), 12.5);
  check_car(read("\xef\xbb\xbfMy boxes\r\n\r\nLabel;Left;Top;Width;Height\r\n\"car\";100,0;50;200;100\r\n", sized), {});
  check_car(read("filename,width,height,class,xmin,ymin,xmax,ymax\na.jpg,800,400,car,100,50,300,150", {}), {});
  check_car(read(",xmin,ymin,xmax,ymax,confidence,class,name\n0,100,50,300,150,0.9,2,car", sized), {});
  CHECK(read("image,class,left,top,right,bottom\nempty.jpg,,,,,", {})[0].objects.empty());
  check_refused([&] { read("a.jpg,car,100,50,300,150", sized); }, {"no header row"});
  check_refused([&] { read("class,left,top,right,bottom\ncar,100,5,50,300,150", sized); },
                {"line 2", "decimal points"});
  check_refused([&] { read("class,left,top,right,bottom\ncar,100,50,300", sized); }, {"line 2", "bottom"});
}

TEST_CASE("An empty, inverted or outside box is refused by its row") {
  const Scratch folder;
  const auto refused = [&](const char* name, const std::string& contents, std::initializer_list<std::string> words) {
    check_refused([&] { read_scenes(folder.write(name, contents), sized); }, words);
  };
  const std::string table = "class,left,top,right,bottom\ncar,1,1,9,9\n";
  refused("a.csv", table + "car,5,1,5,9", {"a.csv, line 3", "empty or inverted"});
  refused("a.csv", table + "car,900,1,950,9", {"row 3", "outside the image of 800x400"});
  refused("a.txt", text(kitti_car, "Car 0 0 0 100 150 300 50 1 1 1 1 1 9 0"), {"a.txt, line 2", "empty or inverted"});
  refused("a.txt", "car 0.5 0.5 0 0.1", {"line 1", "empty or inverted"});
  refused("a.json",
          R"({"annotations": [{"bbox": [5, 5, -2, 3], "category_id": 1}], "categories": [{"id": 1, "name": "x"}]})",
          {"annotation 1", "empty or inverted"});
}

}  // namespace graphdepth::testing

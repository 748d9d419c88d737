#include <numbers>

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

constexpr const char* yolo_car = "1 0.25 0.25 0.25 0.25\n";
constexpr const char* yolo_classes = "person\ncar\n";

std::filesystem::path write_image(const Scratch& folder, const char* name) {
  static const std::string png = [] {
    const Scratch once;
    write_png(once / "a.png", {400, 800, std::vector<std::uint8_t>(400 * 800 * 3)});
    return contents_of(once / "a.png");
  }();
  return folder.write(name, png);
}

/// Each scene's name and count of objects.
std::string summary(const std::vector<Scene>& scenes) {
  std::string result;
  for (const Scene& scene : scenes) result += text(scene.name, ": ", scene.objects.size(), "; ");
  return result;
}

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

TEST_CASE("YOLO's fractions become pixels, and its numbers names") {
  const Scratch folder;
  const auto boxes = folder.write("street.txt", "1 0.25 0.25 0.25 0.25 0.9\n");
  check_refused([&] { read_scenes(boxes, sized); }, {"line 1", "class 1", "SceneOptions::names"});
  folder.write("classes.txt", "person\ncar\n");
  check_car(read_scenes(boxes, sized), {});
  check_refused([&] { read_scenes(boxes); }, {"street", "SceneOptions::picture"});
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
  check_refused([&] { read_scenes(results, {.names = folder.write("names.txt", yolo_classes)}); }, {"from 0, from 1"});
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

TEST_CASE("KITTI labels without images get their recording's size, and never one from their boxes") {
  const Scratch folder;
  const auto read = [&](const char* calibration, const std::string& labels, const SceneOptions& options = {}) {
    folder.write("calib/0.txt", calibration);
    folder.write("label_2/0.txt", labels);
    return read_scenes(folder / "label_2", options)[0].camera.picture;
  };
  constexpr const char* real = "P2: 721.5377 0 609.5593 44 0 721.5377 172.854 0.2 0 0 1 0\n";
  const std::string level = "Car 0 0 0 343 183 423 232 0 0 0 0 0 9 0\nCar 0 0 0 500 180 580 232 0 0 0 0 0 9 0\n";
  CHECK(read(real, level) == Size{375, 1242});
  CHECK(read(kitti_camera, level) == Size{380, 820});
  check_refused([&] { read(kitti_camera, "Car 0 0 0 343 183 423 370 0 0 0 0 0 9 0"); }, {"size is unknown"});
  check_refused([&] { read(real, level, sized); }, {"1242x375", "800x400"});
}

TEST_CASE("YOLO's scores, track ids, polygons, rotated boxes and keypoints give the same box") {
  const Scratch folder;
  folder.write("classes.txt", yolo_classes);
  const auto read = [&](const std::string& lines, const SceneOptions& options = sized) {
    return read_scenes(folder.write("street.txt", lines), options);
  };
  const std::string box = "1 0.25 0.25 0.25 0.25";
  const std::string rotated = "1 0.125 0.25 0.25 0.125 0.375 0.25 0.25 0.375";
  const std::string polygon = rotated + " 0.2 0.35 0.15 0.3 0.13 0.26";  // As many fields as KITTI's.
  std::string predicted_pose = box;
  std::string labelled_pose = box;
  std::string outline = "1";  // As many numbers as 17 keypoints and a score.
  for (int i = 0; i < 17; ++i) {
    predicted_pose += text(" ", 0.2 + i % 2 * 0.1, " ", 0.13 + 0.014 * i, " ", i < 12 ? 0.97 : 0.2);
    labelled_pose += i % 5 == 0 ? " 0 0 0" : " 0.25 0.25 2";
  }
  for (int i = 0; i < 28; ++i)
    outline +=
        text(" ", 0.25 + std::cos(i * std::numbers::pi / 14) / 8, " ", 0.25 + std::sin(i * std::numbers::pi / 14) / 8);
  for (const std::string& shape : {box, rotated, polygon, outline, predicted_pose, labelled_pose}) {
    INFO(shape);
    for (const char* no_score : {"", " 7", " 1"}) {
      check_car(read(shape + no_score), {});
      CHECK_FALSE(read(shape + no_score)[0].objects[0].score);
    }
    for (const char* score : {" 0.75", " 0.75 7"}) {
      check_car(read(shape + score), {});
      CHECK(read(shape + score)[0].objects[0].score == 0.75);
    }
    CHECK(summary(read(shape + " 0.002 7")) == "street: 0; ");
  }

  check_car(read(box + " 0.75 1"), {});
  check_refused([&] { read(polygon + " 0.75 1"); }, {"line 1", "track id", "SceneOptions::track_ids"});
  check_car(read(polygon + " 0.75 1", {.picture = sized.picture, .track_ids = true}), {});
  CHECK(read(polygon + " 0.75 1\n" + polygon + " 0.8 2")[0].objects[0].box.bottom == 150);
  CHECK(read(polygon + " 0.75 1\n" + polygon)[0].objects[0].box.bottom == 400);
  check_refused([&] { read("1 100 50 300 50 300 150"); }, {"from 0 to 1"});
}

TEST_CASE("YOLO's folders are read as ultralytics, Roboflow and Label Studio lay them out") {
  const Scratch folder;
  const SceneOptions named{.names = folder.write("names.txt", yolo_classes)};
  for (const char* name :
       {"set/labels/val/a.txt", "predict/labels/a.txt", "export/labels/a.txt", "flow/valid/labels/a.txt"})
    folder.write(name, yolo_car);
  for (const char* name : {"set/images/val/a.png", "predict/a.png", "export/images/a.png", "flow/valid/images/a.png"})
    write_image(folder, name);
  folder.write("export/classes.txt", yolo_classes);
  folder.write("flow/train.txt", "valid/images/a.png\n");
  for (const char* name :
       {"set", "set/labels/val", "set/labels/val/", "set/images/val", "set/labels/val/a.txt", "predict", "flow"})
    check_car(read_scenes(folder.root() / name, named), {});
  check_car(read_scenes(folder / "export"), {});

  folder.write("set/labels/train/a.txt", "");
  const auto in_split = [&](const char* names) {
    return summary(read_scenes(folder / "set", {.split = folder.write("split.txt", names), .names = named.names}));
  };
  CHECK(in_split("./images/val/a.png\nval/a\n") == "val/a: 1; ");
  check_refused([&] { in_split("a"); }, {"train/a", "val/a"});
  check_refused([&] { in_split("images/test/a.png"); }, {"is not in"});

  write_image(folder, "export/images/a.jpg");
  check_refused([&] { read_scenes(folder / "export"); }, {"a.jpg", "a.png"});
  const auto yaml = folder.write("data.yaml", "names:\n  0: person\n  1: car\n");
  check_refused([&] { read_scenes(folder / "predict", {.names = yaml}); }, {"YAML"});
}

TEST_CASE("A COCO result lands on its own image or on none") {
  const Scratch folder;
  const auto read = [&](const std::string& images, const std::vector<std::string>& keys) {
    std::string results;
    for (const std::string& key : keys)
      results += text(",{", key, R"(, "category_id": 1, "bbox": [100, 50, 200, 100]})");
    const auto set =
        folder.write("set.json", R"({"categories": [{"id": 1, "name": "car"}], "images": [)" + images + "]}");
    return summary(read_scenes(folder.write("results.json", "[" + results.substr(1) + "]"),
                               {.names = set, .picture = sized.picture}));
  };
  const std::string two = R"({"id": 1, "file_name": "val/0000.jpg"}, {"id": 2, "file_name": "val/0001.jpg"})";
  CHECK(read(two, {R"("image_id": 1)"}) == "val/0000.jpg: 1; val/0001.jpg: 0; ");
  CHECK(read(two, {R"("image_id": 1, "file_name": "0001.jpg")"}) == "val/0000.jpg: 0; val/0001.jpg: 1; ");
  CHECK(read(two, {R"("image_id": 0)", R"("image_id": 1)", R"("image_id": 1)"}) ==
        "val/0000.jpg: 1; val/0001.jpg: 2; ");
  check_refused([&] { read(two, {R"("image_id": 9)"}); }, {"annotation 1", "no image with the id 9"});
  check_refused([&] { read(two + R"(, {"id": 1, "file_name": "c.jpg"})", {R"("image_id": 1)"}); },
                {"c.jpg", "the id 1"});
  CHECK(read(R"({"id": 9007199254740992, "file_name": "a"}, {"id": 9007199254740993, "file_name": "b"})",
             {R"("image_id": 9007199254740993)"}) == "a: 0; b: 1; ");
}

TEST_CASE("COCO's polygons and folders are read, and its fractions refused") {
  const Scratch folder;
  write_image(folder, "val2017/a.png");
  const auto read = [&](const std::string& shape) {
    return read_scenes(
        folder.write("annotations/instances_val2017.json", R"({"images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1, "name": "car"}], "annotations": [{"image_id": 1, "category_id": 1, )" +
                                                               shape + "}]}"));
  };
  check_car(read(R"("segmentation": [[100, 50, 200, 50, 200, 90], [250, 100, 300, 100, 300, 150]])"), {});
  check_refused([&] { read(R"("bbox": [0.125, 0.125, 0.25, 0.25])"); }, {"annotation 1", "fractions"});
  check_refused([&] { read(R"("area": 5)"); }, {"annotation 1", "no `bbox`"});
}

TEST_CASE("Ultralytics' to_json() and to_csv() are read, in pixels or normalized") {
  const Scratch folder;
  const auto entry = [](const char* box, const char* more = "") {
    return text(R"({"name": "car", "class": 2, "confidence": 0.9, "track_id": 4, )", more, R"("box": {)", box, "}}");
  };
  constexpr const char* pixels = R"("x1": 100, "y1": 50, "x2": 300, "y2": 150)";
  const auto read = [&](const char* name, const std::string& contents) {
    return read_scenes(folder.write(name, contents), sized);
  };
  check_car(read("a.json", "[" + entry(pixels) + "]"), {});
  check_car(read("b.json", "[" + entry(R"("x1": 0.125, "y1": 0.125, "x2": 0.375, "y2": 0.375)") + "]"), {});
  check_car(read("c.json",
                 "[" + entry(R"("x1":100, "y1":90, "x2":200, "y2":50, "x3":300, "y3":90, "x4":200, "y4":150)") + "]"),
            {});
  folder.write("d.json", "[]");
  CHECK(summary(read_scenes(folder.root(), sized)) == "a: 1; b: 1; c: 1; d: 0; ");
  CHECK(summary(read("joined.json", text("[", entry(pixels, R"("frame": 1,)"), ",", entry(pixels, R"("frame": 2,)"),
                                         "]"))) == "1: 1; 2: 1; ");
  check_car(read("a.csv", "name,class,confidence,x1,y1,x2,y2\ncar,2,0.9,100,50,300,150"), {});
  check_car(
      read("a.csv", ",name,class,confidence,box\n0,car,2,0.9,\"{'x1': 100.0, 'y1': 50.0, 'x2': 300.0, 'y2': 150.0}\""),
      {});
}

TEST_CASE("A table's rows stay with their own images") {
  const Scratch folder;
  const auto read = [&](const char* heading, const char* first, const char* second,
                        const SceneOptions& options = sized) {
    const auto table = text(heading, ",class,x1,y1,x2,y2\n", first, ",car,1,1,9,9\n", second, ",car,1,1,9,9\n");
    return summary(read_scenes(folder.write("t.csv", table), options));
  };
  for (const char* heading : {"image_id", "img", "frame_id", "File Path"})
    CHECK(read(heading, "a", "b") == "a: 1; b: 1; ");
  CHECK(read("image", "#1.jpg", "b.jpg") == "#1.jpg: 1; b.jpg: 1; ");
  CHECK(read("name", "a.jpg", "b.jpg") == "a.jpg: 1; b.jpg: 1; ");
  CHECK(read("video,frame", "a,1", "b,1") == "a/1: 1; b/1: 1; ");
  CHECK(read("image_id,file_name", "1,a.jpg", "2,b.jpg") == "a.jpg: 1; b.jpg: 1; ");
  CHECK(read("folder,file", "mon,a.jpg", "tue,a.jpg") == "mon/a.jpg: 1; tue/a.jpg: 1; ");
  CHECK(read("track_id", "1", "2") == "t: 2; ");
  CHECK(read("shot", "a", "a") == "t: 2; ");
  check_refused([&] { read("shot", "a", "b"); }, {"`shot`", "several images"});
  check_refused([&] { read("image,focal", "a,500", "a,600"); }, {"line 3", "another focal length"});
  check_refused([&] { read("image", "a.png", "a.png", {.photos = write_image(folder, "b.png")}); }, {"a.png", "b.png"});
}

TEST_CASE("A table's numbers are read in any country's spelling, or refused if they have two readings") {
  const Scratch folder;
  const auto read = [&](const std::string& table) {
    return read_scenes(folder.write("t.csv", table), {.picture = Size{400, 1300}})[0];
  };
  const std::string header = "class;left;top;right;bottom;focal\n";
  CHECK(read(header + "car;343;183;423,5;232;1.260").camera.focal == 1260);
  CHECK(read(header + "car;1.000;183;1.200,5;232;1.260").objects[0].box.width() == 200.5);
  CHECK(read(header + "car;1.000;183;423.5;232;1260").objects[0].box.left == 1);
  CHECK(read(header + "car;12.125;183.000;423.000;232.000;700").objects[0].box.left == 12.125);
  CHECK(read("class,left,top,right,bottom\ncar,1.250,9,\"1,200.5\",90").objects[0].box.width() == 1199.25);
  check_refused([&] { read(header + "car;1.000;120;1.200;260;700"); }, {"line 2", "`1.000`", "thousands"});
  check_refused([&] { read(header + "car;1,000;120;1,200;260;700"); }, {"line 2", "`1,000`", "thousands"});
  check_refused([&] { read(header + "car;1.2,5;120;200;260;700"); }, {"`1.2,5`, not a number"});
}

TEST_CASE("A table may have centres, fractions, inches and class numbers, but not a bare x and y") {
  const Scratch folder;
  const auto read = [&](const char* table, const SceneOptions& options = sized) {
    return read_scenes(folder.write("t.csv", table), options);
  };
  check_car(read("class,x_center,y_center,w,h\ncar,200,100,200,100"), {});
  check_car(read("class,left,top,right,bottom\ncar,0.125,0.125,0.375,0.375"), {});
  check_car(read("class,x1,y1,x2,y2,width,height\ncar,100,50,300,150,200,100"), {});
  check_car(read("class_id,x1,y1,x2,y2\n1,100,50,300,150",
                 {.names = folder.write("n.txt", yolo_classes), .picture = sized.picture}),
            {});
  CHECK(read("class,x1,y1,x2,y2\n27\" monitor,100,50,300,150")[0].objects[0].label == "27\" monitor");
  check_car(read("note,class,x1,y1,x2,y2,distance\n\"two,\n\nlines\",car,100,50,300,150,NA"), {});
  check_refused([&] { read("class,x1,y1,x2,y2\n\"car,1,1,9,9\nvan,1,1,9,9"); }, {"line 2", "never closed"});
  check_refused([&] { read("class,x,y,width,height\ncar,200,100,200,100"); }, {"corner or its centre"});
  check_refused([&] { read("class,x1,y1,x2,y2\ncar,9,9,90,90\ncar,0.1,0.1,0.3,0.3"); }, {"line 3", "fractions"});
}

TEST_CASE("A camera's focal length is checked, and its sources must agree on the image's size") {
  const Scratch folder;
  const auto table = folder.write("t.csv", "class,x1,y1,x2,y2,focal_length\ncar,100,50,300,150,26");
  check_refused([&] { read_scenes(table, sized); }, {"26 px", "millimetres"});
  CHECK(read_scenes(table, {.focal = FocalLength::from_fov(90), .picture = sized.picture})[0].camera.focal ==
        doctest::Approx(400));
  check_refused(
      [&] { read_scenes(table, {.focal = 500, .principal_point = Point{0.5, 0.5}, .picture = sized.picture}); },
      {"fractions"});
  write_image(folder, "t.png");
  check_refused([&] { read_scenes(table, {.focal = 500, .picture = Size{200, 400}}); },
                {"400x200", "t.png is 800x400"});
}

TEST_CASE("Low scores are left out and counted, and scores that are not probabilities need a threshold") {
  const Scratch folder;
  const auto read = [&](const char* first, const char* second, std::optional<double> min_score = {}) {
    const auto table = text("class,x1,y1,x2,y2,score\ncar,1,1,9,9,", first, "\ncar,1,1,9,9,", second);
    const Scene scene =
        read_scenes(folder.write("t.csv", table), {.picture = sized.picture, .min_score = min_score})[0];
    return std::pair(std::ssize(scene.objects), scene.low_score_boxes);
  };
  using Counts = std::pair<std::ptrdiff_t, Index>;
  CHECK(read("0.95", "0.002") == Counts(1, 1));
  CHECK(read("95%", "0.5%") == Counts(1, 1));
  CHECK(read("0.95", "0.002", 0) == Counts(2, 0));
  CHECK(read("95", "40") == Counts(2, 0));
  CHECK(read("95", "0.5", 25) == Counts(1, 1));
  check_refused([&] { read("95", "0.5"); }, {"not probabilities", "SceneOptions::min_score"});
}

TEST_CASE(
    "An empty box is left out and counted; an inverted or outside one is an error, which need not stop the rest") {
  const Scratch folder;
  const auto read = [&](const char* name, const std::string& contents, const SceneOptions& options = sized) {
    return read_scenes(folder.write(name, contents), options);
  };
  const std::string table = "class,left,top,right,bottom\ncar,100,50,300,150\n";
  const std::string coco = R"({"categories": [{"id": 1, "name": "car"}], "annotations": [
      {"image_id": 1, "category_id": 1, "bbox": [100, 50, 200, 100]}, {"image_id": 1, "category_id": 1, "bbox": )";
  check_car(read("a.csv", table + "car,5,1,5,9"), {});
  CHECK(read("a.csv", table + "car,5,1,5,9")[0].empty_box_rows == std::vector<Index>{3});
  CHECK(read("a.txt", "car 0.5 0.5 0 0.1")[0].empty_box_rows == std::vector<Index>{1});
  CHECK(read("a.json", coco + "[5, 5, 4, 0]}]}")[0].empty_box_rows == std::vector<Index>{2});

  const auto check_bad = [&](const char* name, const std::string& contents, std::initializer_list<std::string> words) {
    check_refused([&] { read(name, contents); }, words);
    std::vector<Error> errors;
    const auto on_error = [&](const Error& error) { errors.push_back(error); };
    CHECK(summary(read(name, contents, {.picture = sized.picture, .on_error = on_error})).ends_with(": 1; "));
    REQUIRE(errors.size() == 1);
    CHECK(errors[0].code() == ErrorCode::invalid_file);
    check_mentions(errors[0].what(), words);
  };
  check_bad("a.csv", table + "car,900,1,950,9", {"a.csv, line 3", "outside the image of 800x400"});
  check_bad("a.csv", table + "car,one,1,9,9", {"a.csv, line 3", "`one`"});
  check_bad("a.txt", text(kitti_car, "Car 0 0 0 100 150 300 50 1 1 1 1 1 9 0"), {"a.txt, line 2", "inverted"});
  check_bad("a.json", coco + "[5, 5, -2, 3]}]}", {"annotation 2", "inverted"});
}

}  // namespace graphdepth::testing

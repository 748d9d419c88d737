#include <cmath>
#include <limits>

#include "data/frames.hpp"
#include "graphdepth/data/stats.hpp"
#include "support/real_data.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

using Values = std::vector<float>;
constexpr float no_hit = std::numeric_limits<float>::infinity();

/// Readers go by a file's contents, so this serves under any image's name.
std::string plain_image(Index height = 2, Index width = 2) {
  return png_file(height, width, rgb, 8, std::vector<int>(3 * height * width, 90));
}

std::string depth_png(const std::vector<int>& values, int bits = 16) { return png_file(2, 2, grey, bits, values); }

void check_camera(const Sample& sample, double focal, double x, double y) {
  CHECK(sample.camera.focal == focal);
  CHECK(sample.camera.principal_point.value_or(Point{}).x == x);
  CHECK(sample.camera.principal_point.value_or(Point{}).y == y);
}

double median_depth(const Sample& sample) {
  Values valid = sample.depth.values;
  std::erase(valid, 0.0F);
  std::sort(valid.begin(), valid.end());
  return (valid[(valid.size() - 1) / 2] + valid[valid.size() / 2]) / 2;
}

}  // namespace

TEST_CASE("WHU's tiles decode exactly, from either release") {
  const Scratch scratch;
  const auto tile = [&](const std::string& part, const std::string& name, const std::string& camera) {
    scratch.write(part + "/Images/" + name + ".png", plain_image());
    scratch.write(part + "/Depths/" + name + ".png", depth_png({31616, 33729, 0, 65535}));
    scratch.write(part + "/Cams/" + name + ".txt",
                  "extrinsic\r\n1 0 0 5\r\n0 1 0 6\r\n0 0 1 550\r\n0 0 0 1\r\n\r\n" + camera);
  };
  tile("train", "009_53/0/000000", "5500 -700.5 300\n494 527 0.1\nname 0 0 0 0 768 384");
  tile("train", "009_53/1/001002", "5500 2688 2688\n494 527 0.1\n7 10 20 1 2 768 384");
  tile("train", "unlisted/1/000000", "");
  tile("test", "012_38/1/000000", "5500 384 192");
  scratch.write("train/index.txt", "009_53\n");

  const Dataset data = Dataset::open(scratch.root());
  REQUIRE(data.size() == 2);
  CHECK(data.load(0).depth.values == Values{494, 527.015625, 0, 1023.984375});
  check_camera(data.load(0), 5500, -700.5, 300);
  check_camera(data.load(1), 5500, 2688 - 10 - 2 * 768, 2688 - 20 - 384);
  const auto list = scratch.write("list", "train/Images/009_53/0/000000.png train/Depths/009_53/0/000000.png");
  CHECK(Dataset::open(list).load(0).depth(0, 0) == 494);

  const Dataset test = Dataset::open(scratch.root(), {.purpose = SplitKind::testing});
  check_refused([&] { test.load(0); }, {"test/Cams/012_38/1/000000.txt", "20 values"});
  scratch.write("test/Depths/012_38/1/000000.png", depth_png({123, 125, 127, 131}, 8));
  check_refused([&] { test.load(0); }, {"000000.png", "16-bit"});
}

TEST_CASE("WHU's stereo set needs a calibration from the caller") {
  const Scratch scratch;
  for (const char* side : {"Left", "Right"}) scratch.write(text("train/u/", side, "/1.png"), plain_image());
  scratch.write("train/u/Disparity/1.png", depth_png({2560, 0, 7680, 256}));
  const auto list = scratch.write("list", "/train/u/Left/1.png,/train/u/Right/1.png,/train/u/Disparity/1.png");
  for (const auto& source : {list, scratch.root()}) {
    check_refused([&] { Dataset::open(source).load(0); }, {"1.png", "DataOptions::focal_baseline"});
    CHECK(Dataset::open(source, {.focal_baseline = 4400, .disparity_offset = 10}).load(0).depth.values ==
          Values{220, 0, 110, 400});
  }
}

TEST_CASE("Mid-Air's half floats decode exactly, and range becomes z") {
  const Scratch scratch;
  const auto frame = [&](const char* sensor, const char* name, const std::string& file) {
    scratch.write(text("Kite_training/sunny/", sensor, "/trajectory_0000/", name), file);
  };
  constexpr Index side = 1024;
  std::vector<int> range(side * side, 0x5fd0);  // 500
  range[1] = 0x7c00;                            // infinity
  range[512 * side + 512] = 0x3555;             // 1365 / 4096
  frame("color_left", "000000.JPEG", plain_image(side, side));
  frame("depth", "000000.PNG", png_file(side, side, grey, 16, range));
  frame("stereo_disparity", "000000.PNG", "passed over, since there is depth");
  frame("color_left", "000004.JPEG", plain_image(side, side));
  frame("stereo_disparity", "000004.PNG", depth_png({0x4400, 0x2000, 0, 0x3c00}));  // 4, 1 / 128, 0, 1

  const Dataset data = Dataset::open(scratch.root());
  REQUIRE(data.size() == 2);
  const Sample sample = data.load(0);
  CHECK(sample.camera.focal == 512);
  CHECK(sample.depth(512, 512) == 1365.0F / 4096);
  CHECK(sample.depth(0, 0) == float(500 / std::sqrt(3.0)));
  CHECK(sample.depth(512, 896) == 400);
  CHECK(sample.depth(128, 512) == 400);
  CHECK(sample.depth(0, 1) == 0);
  CHECK(data.load(1).depth.values == Values{0.25, 128, 0, 1});  // for a focal length of 1 of these pixels

  const auto list = scratch.write("Kite_training/sunny/0.csv",
                                  "id\tcamera_l\tdisp\tqw\n0\tcolor_left/trajectory_0000/000004.JPEG\tstereo_disparity/"
                                  "trajectory_0000/000004.PNG\t1\n");
  CHECK(Dataset::open(list).load(0).depth(0, 1) == 128);
  check_refused([&] { Dataset::open(list, {.units_per_metre = 1}).load(0); }, {"DataOptions::units_per_metre"});
}

TEST_CASE("ETH3D's multi-view scenes give masked depth and each image's own camera") {
  const Scratch scratch;
  for (const std::string name : {"DSC_1", "DSC_2"}) {
    scratch.write("yard/images/dslr_images/" + name + ".JPG", plain_image());
    scratch.write("yard/ground_truth_depth/dslr_images/" + name + ".JPG", raw(Values{1.5, no_hit, 7.25, 30}));
  }
  scratch.write("yard/masks_for_images/dslr_images/DSC_2.png", depth_png({0, 0, 2, 0}, 8));
  scratch.write("yard/dslr_calibration_jpg/cameras.txt",
                "# 1 camera list with one line of data per camera\n0 PINHOLE 2 2 3400 3400 1 1\n1 THIN_PRISM_FISHEYE 2 "
                "2 3410.5 3409 3 4 0 0 0 0 0 0 0 0\n");
  scratch.write("yard/dslr_calibration_jpg/images.txt",
                "# Images\n1 1 0 0 0 0 0 0 1 dslr_images/DSC_2.JPG\n\n2 1 0 0 0 0 0 0 0 dslr_images/DSC_1.JPG\n1 2 -1 "
                "3 4 -1 5 6 -1 7 8 -1\n");
  const Dataset data = Dataset::open(scratch.root());
  REQUIRE(data.size() == 2);
  CHECK(data.load(0).depth.values == Values{1.5, 0, 7.25, 30});
  CHECK(data.load(1).depth.values == Values{1.5, 0, 0, 30});
  check_camera(data.load(0), 3400, 1, 1);
  check_camera(data.load(1), 3410.5, 3, 4);
  scratch.write("yard/images/dslr_images/DSC_1.JPG", plain_image(3, 3));
  check_refused([&] { data.load(0); }, {"DSC_1.JPG", "distorted"});
}

TEST_CASE("two-view disparity becomes depth, with its truth in a tree of its own") {
  const Scratch scratch;
  scratch.write("training/a/im0.png", plain_image());
  scratch.write("training/a/calib.txt", "cam0=[1500 0 199; 0 1500 187; 0 0 1]\r\ndoffs=20\r\nbaseline=80\r\n");
  scratch.write("training_gt/a/disp0GT.pfm", "Pf\n2 2\n-0.003922\n" + raw(Values{0, no_hit, 10, 40}));
  scratch.write("training_gt/a/mask0nocc.png", depth_png({255, 128, 255, 0}, 8));
  for (const char* folder : {"", "training", "training/", "training_gt"}) {
    const Sample sample = Dataset::open(scratch.root() / folder).load(0);
    CHECK(sample.depth.values == Values{4, 2, 6, 0});
    check_camera(sample, 1500, 199, 187);
    CHECK(sample.stereo.value_or(Stereo{}).non_occluded == std::vector{true, false, true, false});
  }
  // Indoor scenes fill little of the recipe's 80 m, and their unit is not in doubt.
  CHECK_NOTHROW(DatasetStats(Dataset::open(scratch.root())).require_range(80));
}

TEST_CASE("KITTI's depth finds its raw images, from a folder or from BTS's list") {
  const Scratch scratch;
  const std::string image = "2011_09_26/2011_09_26_drive_0002_sync/image_02/data/0000000005.png";
  const std::string depth = "2011_09_26_drive_0002_sync/proj_depth/groundtruth/image_02/0000000005.png";
  scratch.write("raw/" + image, plain_image());
  scratch.write(
      "raw/2011_09_26/calib_cam_to_cam.txt",
      "calib_time: 09-Jan-2012 13:57:47\nP_rect_02: 7.215e+02 0 6.095e+02 44 0 7.215e+02 1.725e+02 0 0 0 1 0\n");
  scratch.write("truth/val/" + depth, depth_png({3544, 0, 256, 22000}));
  const auto list = scratch.write("list", image + " " + depth + " 721.5\n" + image + " None 721.5\n");
  const std::string drive = "2011_09_26_drive_0002_sync_";
  scratch.write("cropped/image/" + drive + "image_5_image_02.png", plain_image());
  scratch.write("cropped/intrinsics/" + drive + "image_5_image_02.txt", "721.5 0 609.5 0 721.5 172.5 0 0 1");
  scratch.write("cropped/groundtruth_depth/" + drive + "groundtruth_depth_5_image_02.png",
                depth_png({3544, 0, 256, 22000}));

  const DataOptions roots{.root = scratch / "raw", .depth_root = scratch / "truth"};
  for (const auto& source : {list, scratch / "truth", scratch / "cropped"}) {
    const Dataset data = Dataset::open(source, roots);
    REQUIRE(data.size() == 1);
    CHECK(data.load(0).depth.values == Values{13.84375, 0, 1, 85.9375});
    check_camera(data.load(0), 721.5, 609.5, 172.5);
  }
  check_refused([&] { Dataset::open(scratch / "truth"); }, {image, "DataOptions::root"});
}

TEST_CASE("DenseDepth's NYU has 8-bit depth to train on and millimetres to test on") {
  const Scratch scratch;
  scratch.write("data/nyu2_train/room_out/1.jpg", plain_image(480, 640));
  scratch.write("data/nyu2_train/room_out/1.png", png_file(3, 4, grey, 8, std::vector<int>(12, 51)));
  scratch.write("data/nyu2_test/00000_colors.png", plain_image());
  scratch.write("data/nyu2_test/00000_depth.png", depth_png({3000, 0, 0, 0}));
  const auto list =
      scratch.write("data/nyu2_train.csv", "data/nyu2_train/room_out/1.jpg,data/nyu2_train/room_out/1.png\n");
  for (const auto& source : {list, scratch / "data"}) {
    CHECK(Dataset::open(source).size() == 1);
    CHECK(Dataset::open(source).load(0).depth(0, 0) == 2);
    CHECK(Dataset::open(source).load(0).camera.focal == 518.8579);
  }
  CHECK(Dataset::open(scratch / "data", {.purpose = SplitKind::testing}).load(0).depth(0, 0) == 3);
}

TEST_CASE("real ETH3D and Middlebury scenes have their published medians") {
  const auto root = real_data("eth3d");
  if (!root) return;
  const Dataset data = Dataset::open(*root);
  REQUIRE(data.size() == 3);
  for (Index i = 0; const double median : {4.670, 3.947, 3.999})
    CHECK(std::abs(median_depth(data.load(i++)) - median) < 5e-4);
  CHECK(std::abs(median_depth(Dataset::open(*root / "../middlebury").load(0)) - 1.450) < 5e-4);
  CHECK(std::abs(median_depth(Dataset::open(*root / "../kitti_depth", {.units_per_metre = 256}).load(0)) - 13.844) <
        5e-4);
}

TEST_CASE("the first lines of real lists are read") {
  const auto lists = real_data("lists");
  if (!lists) return;
  for (const auto& list : files_under(*lists)) {
    const Scratch scratch;
    const std::string contents = contents_of(list);
    Index with_depth = 0;
    for (const auto line : detail::split_words(contents, "\r\n"))
      with_depth += Index{line.find(" None ") == std::string::npos};
    for (const auto word : detail::split_words(contents, " ,\r\n"))
      scratch.write(std::filesystem::path(word).relative_path(), "");
    CAPTURE(list);
    const Dataset data = Dataset::open(list, {.root = scratch.root()});
    CHECK(data.size() == with_depth);
    CHECK((data.format(0) != nullptr) == !list.filename().string().starts_with("nyu"));
  }
}

TEST_CASE("Mid-Air's real frame has the depth that Python's half floats give") {
  const auto root = real_data("mid_air");
  if (!root) return;
  const Dataset data = Dataset::open(*root);
  REQUIRE(data.size() == 1);
  const Sample sample = data.load(0);
  CHECK(sample.camera.focal == 512);
  CHECK(sample.depth(512, 512) == 107.125F);
  CHECK(sample.depth(1023, 0) == doctest::Approx(7.465305));  // a range of 12.92 m
  CHECK(median_depth(sample) == doctest::Approx(99.20865));
  CHECK(DatasetStats(data).masked_fraction({}, 1000) == doctest::Approx(0.377).epsilon(0.01));  // mostly sky
}

TEST_CASE("Middlebury 2014's disparity is read from a folder or a list, at its calibration's resolution only") {
  const Scratch scratch;
  scratch.write("a/im0.png", plain_image());
  scratch.write("a/im1.png", plain_image());
  scratch.write(
      "a/calib.txt",
      "cam0=[1500 0 199; 0 1500 187; 0 0 1]\ncam1=[1500 0 219; 0 1500 187; 0 0 1]\ndoffs=20\nbaseline=80\nwidth=2\n");
  for (const char* name : {"a/disp0.pfm", "a/disp1.pfm", "a/disp0-sd.pfm"})
    scratch.write(name, "Pf\n2 2\n-0.003922\n" + raw(Values{0, no_hit, 10, 40}));
  const auto listed = [&](const char* line) { return Dataset::open(scratch.write("list", line)).load(0); };
  const Dataset data = Dataset::open(scratch.root());
  CHECK(data.size() == 1);
  for (const Sample& sample : {data.load(0), listed("a/im0.png a/disp0.pfm"), listed("a/im1.png a/disp1.pfm")})
    CHECK(sample.depth.values == Values{4, 2, 6, 0});
  check_camera(listed("a/im1.png a/disp1.pfm"), 1500, 219, 187);
  check_refused([&] { listed("a/im0.png a/disp0-sd.pfm"); }, {"disp0-sd.pfm", "disparity"});

  scratch.write("a/disp0.pfm", "Pf\n4 4\n-1\n" + raw(Values(16, 20)));
  check_refused([&] { data.load(0); }, {"disp0.pfm is 4 pixels wide", "calib.txt is for a width of 2"});
  scratch.write("a/im0.png", plain_image(4, 4));
  check_refused([&] { data.load(0); }, {"calib.txt is for a width of 2"});
}

TEST_CASE("ScanNet's colour and depth pair up, with the colour camera's focal length") {
  const Scratch scratch;
  scratch.write("scene0000_00/color/0.jpg", plain_image(968, 1296));
  scratch.write("scene0000_00/depth/0.png", png_file(480, 640, grey, 16, std::vector<int>(480 * 640, 2500)));
  const auto load = [&] { return Dataset::open(scratch.root()).load(0); };
  CHECK(load().depth(0, 0) == 2.5);
  scratch.write("scene0000_00/intrinsic/intrinsic_color.txt", "1170 0 648 0\n0 1170 484 0\n0 0 1 0\n0 0 0 1\n");
  check_camera(load(), 1170, 648, 484);
  scratch.write("scene0000_00/color/0.jpg", plain_image(242, 324));
  check_camera(load(), 292.5, 162, 121);
  scratch.write("scene0000_00/color/0.jpg", plain_image(213, 280));  // a crop
  check_refused(load, {"same view"});
}

TEST_CASE("TUM's streams are paired by time, in a folder or an association file") {
  const Scratch scratch;
  const std::string sequence = "rgbd_dataset_freiburg3_desk/";
  for (const char* name : {"rgb.txt", "depth.txt"}) scratch.write(sequence + name, "# timestamp filename\n");
  for (const char* time : {"1305031102.175304", "1305031102.194000", "1305031102.211214"})
    scratch.write(text(sequence, "rgb/", time, ".png"), plain_image());
  for (const char* time : {"1305031102.160407", "1305031102.208000", "1305031102.262886"})
    scratch.write(text(sequence, "depth/", time, ".png"), depth_png({5000, 12500, 0, 50000}));

  const Dataset data = Dataset::open(scratch.root());
  REQUIRE(data.size() == 2);
  CHECK(data.files(0).image.ends_with("rgb/1305031102.175304.png"));
  CHECK(data.files(1).image.ends_with("rgb/1305031102.211214.png"));
  CHECK(data.unpaired().size() == 1);
  const std::string rgb_part = "1305031102.175304 rgb/1305031102.175304.png ";
  const std::string depth_part = "1305031102.160407 depth/1305031102.160407.png ";
  const Dataset listed =
      Dataset::open(scratch.write(sequence + "associations.txt", rgb_part + depth_part + "\n" + depth_part + rgb_part));
  for (const Sample& sample : {data.load(0), listed.load(0), listed.load(1)}) {
    CHECK(sample.depth.values == Values{1, 2.5, 0, 10});
    CHECK(sample.camera.focal.value_or(0) == doctest::Approx(535.4 * 2 / 640));
  }
}

TEST_CASE("SUN RGB-D's frames give their raw depth with its bits rotated back") {
  const Scratch scratch;
  scratch.write("kv2/a/image/0000103.jpg", plain_image());
  for (const char* folder : {"depth", "depth_bfx"})
    scratch.write(text("kv2/a/", folder, "/0000104.png"), depth_png({20000, 2465, 0, 8000}));
  scratch.write("kv2/a/intrinsics.txt", "529.5 0 365 0 529.5 265 0 0 1");
  scratch.write("kv2/a/scene.txt", "bedroom");
  const Dataset data = Dataset::open(scratch.root());
  REQUIRE(data.size() == 1);
  CHECK(data.files(0).depth.ends_with("a/depth/0000104.png"));
  CHECK(data.load(0).depth.values == Values{2.5, 8.5, 0, 1});
  check_camera(data.load(0), 529.5, 365, 265);
}

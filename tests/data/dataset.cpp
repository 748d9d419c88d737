#include "data/frames.hpp"
#include "graphdepth/data/stats.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("the focal length comes from the caller, else the list, else EXIF") {
  const Scratch scratch;
  scratch.write("photo.jpg", contents_of(bundled_photo));
  scratch.write("small.png", png_file(50, 74, grey, 16, std::vector<int>(3700, 2000)));
  const auto list = scratch.write("list", "photo.jpg small.png 700\nphoto.jpg small.png\n");
  CHECK(Dataset::open(list, {.focal = 600}).load(0).camera.focal == 600);
  CHECK(Dataset::open(list).load(0).camera.focal == 700);
  CHECK(Dataset::open(list).load(1).camera.focal.value_or(0) == doctest::Approx(995));
  check_refused([&] { Dataset::open(list, {.focal = 0}); }, {"focal length"});

  scratch.write("small.png", png_file(74, 50, grey, 16, std::vector<int>(3700, 2000)));
  check_refused([&] { Dataset::open(list).load(0); }, {"small.png is 50x74", "photo.jpg is 741x500"});
}

TEST_CASE("depth in another unit is caught, with the range seen and the option") {
  const Scratch scratch;
  const auto check_range = [&](int scale, const DataOptions& options = {}) {
    return error_of([&] { DatasetStats(Dataset::open(write_frames(scratch, 3, scale), options)).require_range(10); });
  };
  CHECK(check_range(1000).empty());
  CHECK(check_range(100, {.units_per_metre = 100}).empty());
  check_mentions(check_range(100), {"list.txt", "reads as 0.1", "too near", "DataOptions::units_per_metre"});
  check_mentions(check_range(10000),
                 {"list.txt", "too far", "DataOptions::units_per_metre", "GraphDepthConfig::max_depth"});
  check_mentions(check_range(0), {"no depth above zero"});
}

TEST_CASE("the trained focal length is in the network's pixels") {
  const Scratch scratch;
  const auto list = write_frames(scratch, 2);
  const DatasetStats stats(Dataset::open(list, {.focal = 60}));
  CHECK(stats.typical_size() == Size{48, 64});
  CHECK(stats.valid_fraction() == 1);
  CHECK(stats.lens_for({24, 32}).focal == 30);
  CHECK_FALSE(stats.lens_for({24, 32}, LensRule::plain).focal);
  CHECK_FALSE(DatasetStats(Dataset::open(list)).lens_for({24, 32}).focal);
}

TEST_CASE("validation takes a few contiguous runs and leaves the rest") {
  for (const Index count : {1, 19, 20, 101, 795}) {
    SampleIndex all;
    for (Index i = 0; i < count; ++i) all.samples.push_back({text(i), "", double(i)});
    const auto [training, validation] = split_off_validation({"numbers", all}, 0.05);
    CHECK(validation.size() == count / 20);
    std::string roles(count, '?');
    for (Index i = 0; i < training.size(); ++i) roles[std::size_t(training.files(i).focal.value_or(0))] = 't';
    for (Index i = 0; i < validation.size(); ++i) roles[std::size_t(validation.files(i).focal.value_or(0))] = 'v';
    CHECK(training.size() + validation.size() == count);
    CHECK(roles.find('?') == std::string::npos);
    CHECK(std::ssize(detail::split_words(roles, "t")) == std::min<Index>(4, count / 20));
  }
}

TEST_CASE("a focal length in millimetres is refused from an option or a column, and other units are converted") {
  const Scratch scratch;
  const auto list = write_frames(scratch, 1);
  check_refused([&] { Dataset::open(list, {.focal = 4.2}).load(0); }, {"millimetres", "FocalLength::from_35mm"});
  check_refused([&] { Dataset::open(scratch.write("mm.txt", "0_rgb.png 0_depth.png 4.2")).load(0); },
                {"mm.txt", "0_rgb.png", "millimetres"});
  const Sample sample = Dataset::open(list, {.focal = FocalLength::from_fov(90)}).load(0);
  CHECK(sample.camera.focal.value_or(0) == doctest::Approx(32));
}

TEST_CASE("a list's mask is applied at any resolution, and other columns are reported") {
  const Scratch scratch;
  write_frame(scratch, 0);
  std::vector<int> left_half(12);
  for (std::size_t i = 0; i < left_half.size(); ++i) left_half[i] = i % 4 < 2 ? 255 : 0;
  scratch.write("mask.png", png_file(3, 4, grey, 8, left_half));
  const auto open = [&](const char* column) {
    return Dataset::open(scratch.write("list", text(column, ",image,depth\nmask.png,0_rgb.png,0_depth.png\n")));
  };
  for (const char* column : {"mask", "depth_mask", "Valid"}) {
    const FloatImage depth = open(column).load(0).depth;
    CHECK((depth(47, 31) > 0 && depth(0, 32) == 0));
    CHECK(std::ranges::count(depth.values, 0.0F) == 48 * 32);
  }
  for (const char* column : {"sky_mask", "invalid", "image_id", "depth_scale"}) {
    CHECK(open(column).listing().unused_columns == std::vector<std::string>{column});
    CHECK(std::ranges::count(open(column).load(0).depth.values, 0.0F) == 0);
  }
  left_half[0] = 7;
  scratch.write("mask.png", png_file(3, 4, grey, 8, left_half));
  check_refused([&] { open("mask").load(0); }, {"mask.png", "more than two values"});
}

TEST_CASE("the masked fraction follows the range that a model has for each camera") {
  const Scratch scratch;
  write_frame(scratch, 0);
  scratch.write("0_depth.png",
                png_file(3, 4, grey, 16, {2000, 2000, 2000, 2000, 2000, 6000, 6000, 6000, 12000, 12000, 0, 65535}));
  const Dataset data = Dataset::open(scratch.root(), {.focal = 60});
  const DatasetStats stats(data);
  const auto described = [&](double trained_focal) {
    return describe_data({data, data.subset({})}, stats, {.input = {48, 64}, .focal = trained_focal}, 10);
  };
  check_mentions(described(60), {"on 83% of pixels", "20% of it is beyond the range of 10 m, and is masked"});
  check_mentions(described(120), {"50% of it is beyond the range of 5 m"});
}

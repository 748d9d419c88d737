#include "data/frames.hpp"
#include "graphdepth/data/stats.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

TEST_CASE("the focal length comes from the caller, else the list, else EXIF") {
  const Scratch scratch;
  scratch.write("photo.jpg", contents_of(bundled_photo));
  scratch.write("small.png", png_file(50, 74, grey, 16, std::vector<int>(3700, 2000)));
  const auto list = scratch.write("list", "photo.jpg small.png 700\nphoto.jpg small.png\n");
  CHECK(Dataset::open(list, {.focal = 600}).load(0).focal == 600);
  CHECK(Dataset::open(list).load(0).focal == 700);
  CHECK(Dataset::open(list).load(1).focal.value_or(0) == doctest::Approx(995));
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
    for (Index i = 0; i < count; ++i) all.samples.push_back({"", "", double(i)});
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

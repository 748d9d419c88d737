#include "data/frames.hpp"
#include "graphdepth/data/loader.hpp"

namespace graphdepth::testing {
namespace {

/// `rooms.csv` has four frames of one scene and one of another, in millimetres. `other.txt` has one in centimetres.
std::filesystem::path write_sources(const Scratch& scratch, const std::string& table) {
  std::string rooms = "image,depth,fx,fy,cx,cy,scene\n";
  for (Index i = 0; i < 5; ++i) {
    write_frame(scratch, i);
    rooms += text(i, "_rgb.png,", i, "_depth.png,60,66,30,20,", i < 4 ? "hall\n" : "attic\n");
  }
  scratch.write("rooms.csv", rooms);
  scratch.write("other.txt", write_frame(scratch, 5, 100));
  return scratch.write("sources.csv", table);
}

const std::string two_sources = "source,weight,focal,depth_scale\nrooms.csv,3,,\nother.txt,1,80,100\n";

}  // namespace

TEST_CASE("each source keeps its own camera and unit") {
  const Scratch scratch;
  const Dataset data = Dataset::open(write_sources(scratch, two_sources));
  REQUIRE(data.indices_by_source() == std::vector<std::vector<Index>>{{0, 1, 2, 3, 4}, {5}});
  const Camera camera = data.load(0).camera;
  CHECK((camera.focal == 60 && camera.centre() == Point{30.5, 20.5}));
  CHECK(camera.aspect_ratio == doctest::Approx(1.1));
  CHECK(data.load(5).camera.focal == 80);
  for (const Index index : {0, 5}) {
    const auto [nearest, farthest] = std::ranges::minmax(data.load(index).depth.values);
    CHECK((nearest >= 1 && farthest <= 3));
  }
}

TEST_CASE("sources are drawn from by their weights, and scenes by the root of their frames") {
  const Scratch scratch;
  const Sampler sampler(Dataset::open(write_sources(scratch, two_sources)), {}, 100, 1, {1, 1, 1});
  std::array<double, 6> fractions{};
  for (Index batch = 0; batch < 200; ++batch) {
    for (const Index sample : sampler.plan(batch).samples) fractions[sample] += 1 / 20000.0;
  }
  for (const auto [fraction, expected] : std::views::zip(fractions, std::array{0.125, 0.125, 0.125, 0.125, 0.25, 0.25}))
    CHECK(std::abs(fraction - expected) < 0.01);
}

TEST_CASE("camera-aware batches mix sizes, and depend only on their number") {
  const Scratch scratch;
  const Dataset data = Dataset::open(write_sources(scratch, two_sources));
  const InputSpec spec{.lens = {LensRule::rays, {112, 168}, 140}};
  const LoaderOptions options{.batch_size = 2, .sizes = {1, 0, 1}};
  Loader loader(data, spec, options);
  std::array<Index, 2> counts{};
  for (Index number = 0; number < 12; ++number) {
    const Batch batch = loader.next();
    CHECK(batch.input.height % 28 + batch.input.width % 28 == 0);
    ++counts[batch.input.area() > spec.lens.input.area() / 2 ? 1 : 0];
    const Batch resumed = Loader(data, spec, options, number).next();
    CHECK((resumed.image == batch.image && resumed.target == batch.target && resumed.conditions == batch.conditions));
  }
  CHECK(std::ranges::min(counts) > 1);
}

TEST_CASE("a table as a spreadsheet saves it is the same table") {
  const Scratch scratch;
  const std::string clean = Dataset::open(write_sources(scratch, two_sources)).fingerprint();
  const std::string saved =
      "My "
      "sources;;;\r\nWeight;Source;Scale;Focal;Depth_scale;Notes;\r\n3;rooms.csv;Metric;;;mine;\r\n1;other.txt;;80;100;"
      ";\r\n";
  CHECK(Dataset::open(write_sources(scratch, saved)).fingerprint() == clean);
}

TEST_CASE("a table's mistakes are named") {
  const Scratch scratch;
  const auto check_table = [&](const std::string& table, std::initializer_list<std::string> parts,
                               const DataOptions& options = {}) {
    check_refused([&] { Loader(Dataset::open(write_sources(scratch, table), options), {}, {}); }, parts);
  };
  check_table("source,wieght\nrooms.csv,1\n", {"sources.csv", "`wieght`"});
  check_table("source,weight\nrooms.csv,0,5\n", {"line 2", "decimal points"});
  check_table("source,weight\nrooms.csv,-1\n", {"line 2", "not a positive number"});
  check_table("source,scale\nrooms.csv,affine\n", {"metric or relative"});
  check_table("source,scale\nrooms.csv,relative\n", {"only up to scale"});
  check_table("source\nabsent.csv\n", {"absent.csv"});
  check_table(two_sources, {"in its columns"}, {.focal = 70});
}

}  // namespace graphdepth::testing

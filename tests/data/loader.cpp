#include "graphdepth/data/loader.hpp"

#include "data/frames.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

const InputSpec small{.lens = {.input = {12, 16}}};

}  // namespace

TEST_CASE("each epoch shows every sample once, in a new order") {
  const Scratch scratch;
  Loader loader(Dataset::open(write_frames(scratch, 7)), small, {.batch_size = 3});
  std::array<std::vector<Index>, 2> epochs;
  for (auto& order : epochs) {
    for (const Index size : {3, 3, 1}) {
      const Batch batch = loader.next();
      CHECK(batch.size() == size);
      CHECK(std::ssize(batch.image) == size * 12 * 16 * 3);
      order.insert(order.end(), batch.samples.begin(), batch.samples.end());
    }
    CHECK(std::is_permutation(order.begin(), order.end(), std::array<Index, 7>{0, 1, 2, 3, 4, 5, 6}.begin()));
  }
  CHECK(epochs[0] != epochs[1]);
}

TEST_CASE("a batch depends on its number and the seed, and on nothing else") {
  const Scratch scratch;
  const Dataset data = Dataset::open(write_frames(scratch, 5));
  Loader from_the_start(data, small, {.batch_size = 2, .seed = 9});
  for (Index number = 0; number < 8; ++number) {
    const Batch expected = from_the_start.next();
    const Batch resumed = Loader(data, small, {.batch_size = 2, .seed = 9, .threads = 3}, number).next();
    CHECK(resumed.samples == expected.samples);
    CHECK(resumed.image == expected.image);
    CHECK(resumed.target == expected.target);
    CHECK(Loader(data, small, {.batch_size = 2, .seed = 10}, number).next().image != expected.image);
  }
}

TEST_CASE("a file that cannot be read is reported to the caller") {
  const Scratch scratch;
  const Dataset data = Dataset::open(write_frames(scratch, 2));
  scratch.write("1_depth.png", "");
  check_refused([&] { Loader(data, small, {}).next(); }, {"1_depth.png", "empty"});
}

TEST_CASE("shards make up the whole batch, and a last one may be empty") {
  const Scratch scratch;
  const Dataset data = Dataset::open(write_frames(scratch, 5), {.focal = 60});
  for (const Index number : {0, 1}) {
    const auto shard = [&](Index which, Index of) {
      return Loader(data, small, {.batch_size = 4, .shard = which, .shards = of}, number).next();
    };
    Batch joined = shard(0, 2);
    const Batch second = shard(1, 2);
    CHECK(second.size() == (number == 0 ? 2 : 0));
    CHECK(std::ssize(second.cameras) == second.size());
    joined.image.insert(joined.image.end(), second.image.begin(), second.image.end());
    CHECK(joined.image == shard(0, 1).image);
  }
}

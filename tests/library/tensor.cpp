#include <cmath>
#include <vector>

#include "graphdepth/graphdepth.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

using Floats = std::vector<float>;

Tensor<float> counting(const Shape& shape) {
  return Tensor<float>::generate(shape, [](Index i) { return i; });
}

}  // namespace

TEST_CASE("Views share their values, and clones do not") {
  const auto x = counting({2, 3});
  const auto copy = clone(x);
  CHECK(transpose(x).to_vector() == Floats{0, 3, 1, 4, 2, 5});
  CHECK(reshape(transpose(x), {-1, 2}).shape() == Shape{3, 2});
  slice(x, 1, 0, 3, 2).fill(9);
  CHECK(x.to_vector() == Floats{9, 1, 9, 9, 4, 9});
  CHECK(copy.at({1, 2}) == 5);
}

TEST_CASE("A copy between overlapping views reads before it writes") {
  const auto x = counting({5});
  slice(x, 0, 1, 5).copy_from(slice(x, 0, 0, 4));
  CHECK(x.to_vector() == Floats{0, 0, 1, 2, 3});
}

TEST_CASE("Arithmetic broadcasts by NumPy's rule") {
  const auto sums = counting({2, 1}) * 10 + counting({3});
  CHECK(sums.shape() == Shape{2, 3});
  CHECK(sums.to_vector() == Floats{0, 1, 2, 10, 11, 12});
  CHECK(where(sums > 1, sums, -1).to_vector() == Floats{-1, -1, 2, 10, 11, 12});
}

TEST_CASE("Reductions take any axes") {
  const auto x = counting({2, 3, 2});
  CHECK(sum(x).item() == 66);
  CHECK(sum(x, {0, 2}).to_vector() == Floats{14, 22, 30});
  CHECK(mean(x, {-1}, true).shape() == Shape{2, 3, 1});
  CHECK(max(x, {1}).to_vector() == Floats{4, 5, 10, 11});
  CHECK(min(x, {0}).to_vector() == Floats{0, 1, 2, 3, 4, 5});
}

TEST_CASE("Products and joins") {
  const auto x = counting({2, 3});
  CHECK(matmul(x, transpose(x)).to_vector() == Floats{5, 14, 14, 50});
  CHECK(concat({x, slice(x, 1, 0, 1)}, 1).to_vector() == Floats{0, 1, 2, 0, 3, 4, 5, 3});
}

TEST_CASE("Empty tensors pass through") {
  const auto none = Tensor<float>::zeros({0, 3});
  CHECK(exp(none).shape() == Shape{0, 3});
  CHECK(sum(none, {0}).to_vector() == Floats{0, 0, 0});
  CHECK(matmul(transpose(none), none).to_vector() == Floats(9, 0));
  check_refused([&] { max(none); }, {"empty"});
}

TEST_CASE("Casts round to the nearest even, and saturate into integers") {
  const auto x = Tensor<float>::from({5}, {2049, 2051, 1e6F, -3.9F, 257});
  CHECK(cast<float>(cast(x, DType::float16)).to_vector() == Floats{2048, 2052, INFINITY, -3.900390625F, 257});
  CHECK(cast<float>(cast(x, DType::bfloat16)).to_vector() == Floats{2048, 2048, 999424, -3.90625F, 256});
  CHECK(cast<std::uint8_t>(x).to_vector() == std::vector<std::uint8_t>{255, 255, 255, 0, 255});
}

TEST_CASE("Integers fill exactly") {
  const auto small = Tensor<std::int32_t>::zeros({2});
  small.fill(16777217);
  CHECK(small.to_vector() == std::vector{16777217, 16777217});
  CHECK(full_like(small, -2147483647).at({1}) == -2147483647);
  CHECK(full_like(small, 0.999999999).at({1}) == 0);
  small.fill(std::int64_t{1} << 60);
  CHECK(small.at({0}) == 2147483647);
  const auto large = Tensor<std::int64_t>::zeros({2});
  for (const std::int64_t value : {16777217LL, 9007199254740993LL, -9223372036854775807LL}) {
    large.fill(value);
    CHECK(large.at({1}) == value);
  }
}

TEST_CASE("Random tensors follow their seed and their distribution") {
  const auto draw = [](std::uint64_t seed) {
    Random random(seed);
    return Tensor<double>::normal({20'000}, random);
  };
  CHECK(draw(1).to_vector() == draw(1).to_vector());
  CHECK(draw(1).to_vector() != draw(2).to_vector());
  CHECK(std::abs(mean(draw(1)).item()) < 0.03);
  CHECK(mean(pow(draw(1), 2)).item() == doctest::Approx(1).epsilon(0.02));
  // SplitMix64's published first output.
  CHECK(Random(0).bits() == 0xe220a8397b1dcdaf);
}

TEST_CASE("Printing shows the type, the shape and the ends of long axes") {
  CHECK(to_string(counting({2, 2})) == "float32 [2, 2]\n[[0, 1],\n [2, 3]]");
  CHECK(to_string(counting({100})) == "float32 [100]\n[0, 1, 2, ..., 97, 98, 99]");
}

TEST_CASE("A misuse names the operation and what it got") {
  const auto x = counting({2, 3});
  check_refused([&] { x + counting({2}); }, {"[2, 3]", "[2]"});
  check_refused([&] { x* cast<double>(x); }, {"float32", "float64"});
  check_refused([&] { matmul(x, x); }, {"matmul", "[2, 3]"});
  check_refused([&] { reshape(x, {4, -1}); }, {"reshape", "[2, 3]"});
  check_refused([&] { slice(x, 1, 2, 4); }, {"slice"});
  check_refused([&] { broadcast_to(x, {2, 2, 3}).fill(0); }, {"broadcast"});
  check_refused([&] { Tensor<float>() + x; }, {"undefined"});
  check_refused([&] { conv2d(counting({1, 2, 2, 3}), counting({1, 3, 3, 3})); }, {"conv2d"});
  check_refused([] { Graph::from_edges(2, {{0, 1}, {1, 2}}); }, {"edge 1", "2 nodes"});
}

TEST_CASE("Powers of positive numbers of any size are within a few roundings of the standard library's") {
  for (const InstructionSet instructions : available_instruction_sets()) {
    for (const float exponent : {-3.7F, -1.F, 0.3F, 1.7F, 4.F, 9.5F}) {
      Random random(11);
      const double reach = 120 / std::max(1.0, std::abs(double(exponent)));
      const auto any_size = [&](Index /*i*/) { return std::exp2(random.uniform(-reach, reach)); };
      const auto x = Tensor<float>::generate({1024}, any_size, cpu_device(instructions));
      const std::vector<float> bases = x.to_vector();
      const std::vector<float> powers = pow(x, exponent).to_vector();
      double worst = 0;
      for (std::size_t i = 0; i < bases.size(); ++i)
        worst = std::max(worst, std::abs(powers[i] / std::pow(double(bases[i]), double(exponent)) - 1));
      INFO(text(exponent, " on ", x.device()));
      CHECK(worst < 6e-7);
    }
  }
}

TEST_CASE("Batch norm refuses to train on one value, and keeps its statistics") {
  Module module;
  const BatchNorm norm(module.scope(), 3);
  module.train();
  check_refused([&] { norm(counting({1, 3})); }, {"more than one value"});
  CHECK(Tensor<float>(norm.running_mean).to_vector() == Floats{0, 0, 0});
}

}  // namespace graphdepth::testing

#include <cmath>
#include <format>
#include <vector>

#include <algorithm>
#include <ranges>

#include "graphdepth/graphdepth.hpp"
#include "io/scratch.hpp"

// Outside the library's namespace, as a user's code is.
static_assert(requires(graphdepth::Tensor<float> x, graphdepth::Linear layer) {
  sum(x, 1);
  concat({x, x}, 0);
  concat({x, layer.weight}, 0);
  x = layer.weight;
});

namespace graphdepth::testing {
namespace {

using Indices = Tensor<std::int64_t>;

template <class X, class Subscript>
concept AssignsThrough = requires(X x, Subscript subscript) { x[subscript] = 0; };
static_assert(AssignsThrough<Tensor<float>, int> && !AssignsThrough<Tensor<float>, Tensor<bool>>);
static_assert(std::convertible_to<AnyTensor, Tensor<float>> && !std::convertible_to<Tensor<double>, Tensor<float>>);
static_assert(std::same_as<decltype(Indices() < 1), Tensor<bool>> &&
              std::same_as<decltype(sum(Tensor<bool>())), Indices>);

}  // namespace

TEST_CASE("Subscripts and compound assignments write through to every view") {
  auto x = Tensor<float>::zeros({2, 3});
  const auto alias = x;
  x[0, -1] = 5;
  x[1] = arange<float>(3);
  x[Slice{}, 1] += 10;
  x *= x[0];
  CHECK(alias.to_vector() == std::vector<float>{0, 100, 25, 0, 110, 10});
  CHECK(x[1, 2].item() == 10);
  Tensor<float> row = x[0];
  row = x[1];
  CHECK(x[0, 1].item() == 100);
}

TEST_CASE("A compound assignment keeps its gradient, or refuses") {
  auto weight = Tensor<float>::from({2}, {1, 2}).with_gradient();
  auto total = Tensor<float>::zeros({2});
  const auto alias = total;
  total += weight;
  total *= total;
  sum(total).backward();
  CHECK(weight.gradient().to_vector() == std::vector<float>{2, 4});
  CHECK(alias.to_vector() == std::vector<float>{1, 4});
  check_refused([&] { weight -= 1; }, {"NoGradient"});
  check_refused([&] { alias[0] += weight[0]; }, {"view"});
  auto saved = exp(weight);
  saved += 1;
  check_refused([&] { sum(saved).backward(); }, {"changed"});
  const NoGradient update;
  weight -= weight.gradient();
  CHECK(weight.to_vector() == std::vector<float>{-1, -2});
  CHECK(weight.tracks_gradient());
}

TEST_CASE("Integers are exact beyond a double, and compare with numbers that they cannot hold") {
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  const auto x = Indices::from({2}, {large, -large});
  CHECK((x * 3 - 1).to_vector() == std::vector{3 * large - 1, -3 * large - 1});
  CHECK(argmax(stack({x[0] - 1, x[0]})).item() == 1);
  const auto bytes = Tensor<std::uint8_t>::from({2}, {0, 255});
  CHECK((bytes - 1).to_vector() == std::vector<std::uint8_t>{255, 254});
  CHECK(((bytes == 300) | (bytes <= -1) | (bytes == 0.5)).to_vector() == std::vector{false, false});
  CHECK(clamp(bytes, 3, INFINITY).to_vector() == std::vector<std::uint8_t>{3, 255});
  CHECK(argmin(Tensor<float>::from({3}, {1, NAN, 0})).item() == 1);
}

TEST_CASE("Indexing, sorting and the layers built on them pass empty tensors through") {
  const auto none = Indices::zeros({0});
  const auto x = Tensor<float>::ones({2, 3}).with_gradient();
  (sum(x[none]) + sum(masked_select(x, x > 1))).backward();
  CHECK(x.gradient().to_vector() == std::vector<float>(6, 0));
  CHECK(topk(x, 0).values.shape() == Shape{2, 0});
  CHECK(cumsum(x[none], 0).shape() == Shape{0, 3});
  CHECK(nonzero(x > 1).shape() == Shape{0, 2});
  CHECK(all(x[none]).item());
  const Module module;
  const GroupNorm norm(module.scope("norm"), 2, 4);
  const Conv2d depthwise(module.scope("depthwise"), 4, 4, {.groups = 4});
  const ConvTranspose2d up(module.scope("up"), 4, 4, {.size = 2});
  sum(up(norm(depthwise(Tensor<float>::zeros({0, 2, 2, 4}))))).backward();
  for (const Parameter& weight : module.parameters()) CHECK(all(weight.value.gradient() == 0).item());
}

TEST_CASE("A bad index, mask or type is refused by name") {
  const auto x = Tensor<float>::ones({2, 3});
  const auto three = Indices::from({2}, {0, 3});
  const Module module;
  for (const auto& use : std::initializer_list<std::function<AnyTensor()>>{
           [&] { return x[0, 3]; }, [&] { return index_select(x, 1, three); },
           [&] { return gather(x, 1, unsqueeze(three, 1)); }, [&] { return scatter_add(x, 1, unsqueeze(three, 1), x); },
           [&] { return one_hot(three, 3); }, [&] { return cross_entropy(x, three); },
           [&] { return Embedding(module.scope(), 3, 2)(three); }})
    check_refused(use, {"index 3", "size 3"});
  check_refused([&] { x[-three]; }, {"index -3"});
  check_refused([&] { x[0, 0, 0]; }, {"too many"});
  check_refused([&] { x[Tensor<bool>::ones({3})]; }, {"[3]", "[2, 3]"});
  check_refused([&] { index_select(x, 0, x[0]); }, {"index_select", "float32"});
  check_refused([&] { cross_entropy(transpose(x), three); }, {"classes last"});
  check_refused([&] { topk(x, 4); }, {"topk", "4"});
  check_refused([&] { split(x, {1, 1}, 1); }, {"split"});
  check_refused([&] { three / 2; }, {"floor_divide"});
  check_refused([&] { three * 0.5; }, {"int64", "0.5"});
  check_refused([&] { three & x; }, {"logical"});
  check_refused([&] { mean(three); }, {"mean", "int64"});
  check_refused([] { arange(0, 1, 0.5); }, {"arange<float>"});
  check_refused([&] { Conv2d(module.scope("conv"), 4, 4, {.groups = 3}); }, {"4 channels", "3 groups"});
}

TEST_CASE("Compiled indexing, padding, groups and losses follow their inputs as eager execution does") {
  const Module module;
  const Conv2d depthwise(module.scope("depthwise"), 4, 8, {.size = 3, .groups = 4});
  const Conv2d grouped(module.scope("grouped"), 8, 8, {.groups = 2});
  const ConvTranspose2d up(module.scope("up"), 8, 4, {.size = 2, .stride = 2});
  const GroupNorm norm(module.scope("norm"), 2, 4);
  const Embedding table(module.scope("table"), 4, 4);
  const auto forward = [&](const Tensor<float>& x, const Indices& labels) {
    const auto map = pad(pad(x, {0, 0, 1, 0, 0, 1}), {0, 0, 1, 1, 1, 1}, PadMode::reflect);
    auto rows = flatten(elu(norm(up(grouped(depthwise(map))))), 0, 2);
    rows += sum(table(labels), 0);
    auto totals = Tensor<float>::zeros({4, 4});
    totals += index_add(Tensor<float>::ones({4, 4}), 0, argmax(rows, 1), cumsum(flip(rows, 0), 1));
    return sort(totals).values + cross_entropy(rows[labels], labels);
  };
  const auto compiled = compile(forward);
  Random random(5);
  for (int run = 0; run < 3; ++run) {
    const auto x = Tensor<float>::normal({1, 2, 3, 4}, random);
    const auto labels = Indices::uniform({5}, random, 0, 4);
    const auto expected = forward(x, labels);
    CHECK(max(abs(compiled(x, labels) - expected)).item() <= 1e-5 * max(abs(expected)).item());
  }
  check_refused([&] { compiled(Tensor<float>::ones({1, 2, 3, 4}), Indices::full({5}, 4)); }, {"index 4"});
  CHECK(compiled.traces() == 1);
}

TEST_CASE("Tensors of every type go to a file and back") {
  const Scratch scratch;
  const auto x = transpose(reshape(arange<float>(-2, 4), {2, 3}));
  const TensorMap saved{
      {"x", x}, {"half", cast<Half>(x)}, {"labels", cast<std::int64_t>(x)}, {"mask", x != 0}, {"none", x[Slice{0, 0}]}};
  save_tensors(saved, scratch / "t");
  const TensorMap loaded = load_tensors(scratch / "t");
  CHECK(loaded.size() == saved.size());
  for (const auto& [name, tensor] : saved) CHECK(to_string(loaded.at(name)) == to_string(tensor));
  check_refused([&] { loaded.at("y"); }, {"'y'", "labels, mask"});
  check_refused([&] { const Tensor<float> labels = loaded.at("labels"); }, {"float32", "int64"});
}

TEST_CASE("std::format applies its specification to each value") {
  const auto x = Tensor<float>::from({2}, {0.5F, 1 / 3.F});
  CHECK(std::format("{:.2f} {} {}", x, x.shape(), x.dtype()) == "float32 [2]\n[0.50, 0.33] [2] float32");
  CHECK(std::format("{}", x == 0.5) == "bool [2]\n[true, false]");
  CHECK(std::format("{}", x) == to_string(x));
}

TEST_CASE("A float32 normal tensor moves its generator on as a float64 one does") {
  Random narrow(3);
  Random wide(3);
  const auto x = Tensor<float>::normal({1001}, narrow);
  CHECK(max(abs(cast<double>(x) - Tensor<double>::normal({1001}, wide))).item() < 1e-5);
  CHECK(narrow.bits() == wide.bits());
}

TEST_CASE("flip and argmax take rows of any length, on every instruction set") {
  Random random(21);
  for (const InstructionSet instructions : available_instruction_sets()) {
    for (const Index width : {3, 16, 37, 64, 65, 20'011}) {
      const auto x = Tensor<float>::uniform({19, width}, random, -2, -1, cpu_device(instructions));
      std::vector<float> values = x.to_vector();
      std::vector<std::int64_t> positions;
      for (const auto& row : values | std::views::chunk(width)) {
        positions.push_back(std::ranges::max_element(row) - row.begin());
        std::ranges::reverse(row);
      }
      CHECK(argmax(x, 1).to_vector() == positions);
      CHECK((flip(x, 1).to_vector() == values));
    }
  }
}

}  // namespace graphdepth::testing

// Seeded random functions with aliases, writes in place and state, traced against eager execution.

#include <algorithm>
#include <vector>

#include "graphdepth/compile/compile.hpp"
#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

constexpr Index map_channels = 8;
const Shape map_shape{1, 3, 4, map_channels};

struct Layers : Module {
  std::array<Conv2d, 2> convs{Conv2d(scope("a"), map_channels, map_channels, {.size = 3, .padding = 1}),
                              Conv2d(scope("b"), map_channels, map_channels)};
  std::array<BatchNorm, 2> norms{BatchNorm(scope("m"), map_channels), BatchNorm(scope("n"), map_channels)};
  Gcn gcn{scope("gcn"), map_channels, map_channels};
  Sage sage{scope("sage"), map_channels, map_channels};
  GatV2 gat{scope("gat"), map_channels, map_channels / 2, {.heads = 2}};
  Graph graph = Graph::grid(3, 4);
  Graph listed = Graph::nearest(seeded("map", map_shape), {3});
};

/// The same seed makes the same calls. Operands are mostly recent results, so that there are chains to fuse.
std::vector<AnyTensor> random_function(std::uint64_t seed, const Layers& layers, const AnyTensor& input,
                                       const AnyTensor& state) {
  Random random(seed);
  std::vector<AnyTensor> values{state, input};
  const auto pick = [&] {
    const Index reach = random.below(4) == 0 ? std::ssize(values) : 2;
    return values[std::ssize(values) - 1 - random.below(reach)];
  };
  const auto half = [](const AnyTensor& x, Index which) {
    return slice(x, 3, which * map_channels / 2, (which + 1) * map_channels / 2);
  };
  for (Index steps = 3 + random.below(12); steps > 0; --steps) {
    const AnyTensor x = pick();
    const AnyTensor other = pick();
    const Index which = random.below(2);
    const double number = random.uniform(-1, 1);
    switch (random.below(20)) {
      case 0: values.push_back(layers.norms[which](x)); break;
      case 1: values.push_back(layers.norms[which](x, Activation::relu, other)); break;
      case 2: values.push_back(x + other); break;
      case 3: values.push_back(clone(x)); break;
      case 4: values.push_back(full_like(x, number)); break;
      case 5: values.push_back(concat({half(x, which), half(other, 0)}, 3)); break;
      case 6: values.push_back(layers.gcn(x, layers.graph)); break;
      case 7: x.fill(number); break;
      case 8: half(x, which).fill(number); break;
      case 9: x.copy_from(other); break;
      case 10: half(x, which).copy_from(half(other, 0)); break;
      case 11: Tensor<float>(x).copy_from(std::vector<float>(x.size(), float(number))); break;
      case 12:
      case 13: values.push_back(relu(x)); break;
      case 14: values.push_back(layers.sage(x, layers.listed, Activation::relu)); break;
      case 15: values.push_back(layers.gat(x, which == 0 ? layers.graph : layers.listed)); break;
      default: values.push_back(layers.convs[which](x));
    }
  }
  return {values.back(), pick()};
}

double difference(const AnyTensor& got, const AnyTensor& expected) {
  return Tensor<float>(max(abs(got - expected)) / (1 + max(abs(expected)))).item();
}

}  // namespace

TEST_CASE("Random programs give what eager execution does, run after run") {
  const Layers layers;
  seed_weights(layers);
  const NoGradient inference;
  PackedWeightCache packed_weights;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    const auto state = Tensor<float>::normal(map_shape, random);
    const auto eager_state = clone(state);
    Program program([&](const AnyTensor& x) { return random_function(seed, layers, x, state); }, map_shape,
                    cpu_device(), DType::float32, packed_weights);
    for (int run = 0; run < 3; ++run) {
      const auto x = Tensor<float>::normal(map_shape, random);
      program.input().copy_from(x);
      const std::vector<AnyTensor> traced = program.run();
      const std::vector<AnyTensor> eager = random_function(seed, layers, x, eager_state);
      REQUIRE(difference(traced[0], eager[0]) < 1e-4);
      REQUIRE(difference(traced[1], eager[1]) < 1e-4);
      REQUIRE(difference(state, eager_state) < 1e-4);
    }
  }
}

TEST_CASE("Compiled random functions follow eager execution as their weights and state change") {
  const Layers layers;
  seed_weights(layers);
  const NoGradient inference;
  for (std::uint64_t seed = 1000; seed < 1200; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    auto state = Tensor<float>::normal(map_shape, random);
    const auto eager_state = clone(state);
    const auto fast = compile(
        [&](const AnyTensor& x, std::uint64_t function) { return random_function(function, layers, x, state); });
    for (int run = 0; run < 6; ++run) {
      const std::uint64_t function = seed + 1000 * random.below(2);
      const auto x = transpose(Tensor<float>::normal({1, 4, 3, map_channels}, random), 1, 2);
      const auto eager_x = clone(x);
      const std::vector<AnyTensor> compiled = fast(x, function);
      const std::vector<AnyTensor> eager = random_function(function, layers, eager_x, eager_state);
      REQUIRE(difference(compiled[0], eager[0]) < 1e-4);
      REQUIRE(difference(compiled[1], eager[1]) < 1e-4);
      REQUIRE(difference(x, eager_x) < 1e-4);
      REQUIRE(difference(state, eager_state) < 1e-4);

      const Parameter& weight = layers.state()[random.below(std::ssize(layers.state()))];
      if (random.below(2) == 0) weight.assign(Tensor<float>::uniform(weight.value.shape(), random, 0.05, 0.3));
      if (random.below(3) == 0) eager_state.copy_from(state = Tensor<float>::normal(map_shape, random));
    }
  }
}

}  // namespace graphdepth::testing

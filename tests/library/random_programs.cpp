// Seeded random functions with aliases, writes in place and state, traced against eager execution.

#include <algorithm>
#include <vector>

#include "graphdepth/compile/program.hpp"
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
  Graph graph = Graph::grid(3, 4);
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
    switch (random.below(18)) {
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

}  // namespace graphdepth::testing

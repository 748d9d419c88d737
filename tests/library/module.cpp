#include <algorithm>
#include <vector>

#include "graphdepth/graphdepth.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

using Floats = std::vector<float>;
using Names = std::vector<std::string>;

Floats values_of(const AnyTensor& x) { return Tensor<float>(x).to_vector(); }

Names names_of(const std::vector<Parameter>& tensors) {
  Names names;
  for (const Parameter& tensor : tensors) names.push_back(tensor.name);
  return names;
}

struct Inner : Module {
  Linear first{scope("first"), 2, 2};
  BatchNorm norm{scope("norm"), 2};
  Dropout dropout{scope("dropout"), 0.5};
  Linear second{scope("second"), 2, 2};

  AnyTensor operator()(const AnyTensor& x) const { return second(dropout(norm(first(x)))); }
};

struct Outer : Module {
  Inner inner{scope("inner")};
  Linear out{scope("out"), 2, 1};

  AnyTensor operator()(const AnyTensor& x) const { return out(inner(x)); }
};

Tensor<float> input_batch() {
  Random random(1);
  return Tensor<float>::normal({64, 2}, random);
}

}  // namespace

TEST_CASE("A submodule's tensors are its parent's too, and it follows its parent's mode") {
  Outer network;
  CHECK(names_of(network.parameters()) == Names{"inner.first.weight", "inner.first.bias", "inner.norm.weight",
                                                "inner.norm.bias", "inner.second.weight", "inner.second.bias",
                                                "out.weight", "out.bias"});
  CHECK(network.inner.parameters().size() == 6);
  CHECK(network.inner.parameters()[0].name == "first.weight");
  CHECK(network.state().size() == 10);
  network.train();
  CHECK(network.inner.training());
  network.inner.eval();
  CHECK(network.training());
  CHECK(values_of(network(input_batch())) == values_of(network(input_batch())));

  const Scratch scratch;
  save_weights(network, scratch / "weights.safetensors");
  const Outer loaded{Module({.seed = 5})};
  CHECK(values_of(loaded(input_batch())) != values_of(network(input_batch())));
  load_weights(loaded, scratch / "weights.safetensors");
  CHECK(values_of(loaded(input_batch())) == values_of(network(input_batch())));
}

TEST_CASE("Sibling submodules start with different weights") {
  const Module parent;
  const std::vector<Inner> blocks{Inner{parent.scope() / 0}, Inner{parent.scope() / 1}};
  CHECK(values_of(blocks[0].first.weight) != values_of(blocks[1].first.weight));
  CHECK(parent.parameters().size() == 12);
}

TEST_CASE("GraphDepth can be a submodule") {
  struct Network : Module {
    AnyGraphDepth depth{scope("depth"), {.encoder = Encoder::resnet18}};
  };
  const Network network{Module({.random_weights = false})};
  CHECK(network.state().front().name == "depth.encoder.conv1.weight");
  CHECK(network.parameter_count() == network.depth.parameter_count());
}

TEST_CASE("A member network that was not made from a scope is refused, not left out") {
  struct First : Module {
    Inner inner;
    Linear out{scope("out"), 2, 1};
  };
  struct Last : Module {
    Linear out{scope("out"), 2, 1};
    Inner inner;
  };
  struct Only : Module {
    explicit Only(const Inner& given) : inner(given) {}
    Inner inner;
  };
  const Inner alone;
  check_refused([] { First().parameters(); }, {"member Module", "scope("});
  check_refused([] { static_cast<const Module&>(Last()).state(); }, {"member Module"});
  check_refused([&] { Only(alone).parameters(); }, {"member Module"});

  struct Neighbours {
    Inner left, right;
  };
  const Neighbours neighbours;
  CHECK(neighbours.left.parameters().size() == 6);
  CHECK(neighbours.right.parameters().size() == 6);
}

TEST_CASE("Dropout goes on when norms or its own part are frozen") {
  Outer network;
  network.train();
  network.freeze_norms();
  const auto zeros = [&] { return std::ranges::count(values_of(network.inner.dropout(input_batch())), 0); };
  CHECK(zeros() > 40);
  network(input_batch());
  CHECK(values_of(network.inner.norm.running_mean) == Floats{0, 0});
  network.freeze("inner");
  CHECK(zeros() > 40);
  network.eval();
  CHECK(zeros() == 0);
}

TEST_CASE("Dropout's draws continue from a saved generator") {
  const Scratch scratch;
  Outer first;
  Outer second;
  first.train();
  second.train();
  first(input_batch());
  TensorWriter writer;
  writer.add(first.generators());
  writer.write(scratch / "generators.safetensors");
  load_tensors(second.generators(), Safetensors::open(scratch / "generators.safetensors"));
  CHECK(values_of(second(input_batch())) == values_of(first(input_batch())));
}

TEST_CASE("Freezing adds up, and frozen weights get no gradient") {
  Outer network;
  network.train();
  Adam optimizer(network.parameters(), {.learning_rate = 0.1});
  const Inner& inner = network.inner;
  const auto backward = [&] { optimizer.backward(sum(pow(network(input_batch()), 2))); };
  backward();
  const Floats weight = values_of(inner.first.weight);
  const Floats running_mean = values_of(inner.norm.running_mean);
  network.freeze("inner.first");
  network.freeze("inner.norm");
  network.freeze("out.bias");
  CHECK(names_of(network.parameters()) == Names{"inner.second.weight", "inner.second.bias", "out.weight"});
  CHECK(inner.parameters().size() == 2);
  backward();
  CHECK(!inner.first.weight.gradient().defined());
  CHECK(!inner.norm.bias.gradient().defined());
  CHECK(!network.out.bias.gradient().defined());
  CHECK(values_of(inner.norm.running_mean) == running_mean);

  network.unfreeze("inner");
  optimizer.step();
  CHECK(values_of(inner.first.weight) == weight);
  CHECK(network.parameters().size() == 7);
  backward();
  optimizer.step();
  CHECK(values_of(inner.first.weight) != weight);
  CHECK(values_of(inner.norm.running_mean) != running_mean);
  check_refused([&] { network.freeze("inn"); }, {"no part named 'inn'"});
}

TEST_CASE("A gradient flows through frozen layers to their input") {
  Module module;
  const Linear layer(module.scope("layer"), 2, 1);
  module.freeze("layer");
  CHECK(!layer(input_batch()).tracks_gradient());
  const auto x = Tensor<float>::ones({2}).with_gradient();
  layer(x).backward();
  CHECK(x.gradient().to_vector() == values_of(layer.weight));
}

}  // namespace graphdepth::testing

#include "graphdepth/compile/program.hpp"
#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

/// Runs the traced function on two inputs, against the eager one. Gives its number of calls.
Index check_traced(Program::Forward forward, const Shape& shape, PackedWeightCache& packed_weights,
                   const Device& device = cpu_device()) {
  Program program(forward, shape, device, DType::float32, packed_weights);
  for (Random random(3); [[maybe_unused]] const int run : {0, 1}) {
    const auto x = Tensor<float>::normal(shape, random, device);
    program.input().copy_from(x);
    const std::vector<AnyTensor> traced = program.run();
    const NoGradient inference;
    const std::vector<AnyTensor> eager = forward(x);
    for (std::size_t i = 0; i < eager.size(); ++i) {
      CHECK(map_error(Tensor<float>(traced.at(i)).to_vector(), Tensor<float>(eager[i]).to_vector()) < 1e-4);
    }
  }
  return program.calls();
}

Index check_traced(Program::Forward forward, const Shape& shape, const Device& device = cpu_device()) {
  PackedWeightCache packed_weights;
  return check_traced(forward, shape, packed_weights, device);
}

}  // namespace

TEST_CASE("A traced GraphDepth gives the eager one's maps") {
  const auto forward = [](const AnyTensor& x) {
    const auto [depth, log_scale] = small_model()(x);
    return std::vector{depth, log_scale};
  };
  check_traced(forward, {2, 37, 70, 3});
}

TEST_CASE("Tracing fuses a user's layers only where no one else needs the values between") {
  const Module module;
  const Conv2d conv(module.scope("conv"), 16, 16, {.size = 3, .padding = 1});
  const BatchNorm norm(module.scope("norm"), 16);
  seed_weights(module);
  const Shape shape{1, 12, 13, 16};
  CHECK(check_traced([&](const AnyTensor& x) { return std::vector{relu(norm(conv(x)) + x)}; }, shape) == 1);
  CHECK(check_traced([&](const AnyTensor& x) { return std::vector{norm(relu(conv(x)))}; }, shape) == 2);
  const auto shared = [&](const AnyTensor& x) {
    const AnyTensor y = conv(x);
    return std::vector{relu(y), y, conv(y) + y, norm(conv(x)) + transpose(transpose(exp(x)))};
  };
  check_traced(shared, shape);
}

TEST_CASE("A traced function cannot branch on values") {
  const auto branching = [](const AnyTensor& x) { return std::vector{Tensor<float>(sum(x)).item() > 0 ? x : -x}; };
  check_refused([&] { check_traced(branching, {3}); }, {"traced"});
}

TEST_CASE("Dead channels fold to finite weights") {
  const Module module;
  const ConvNorm layer(module.scope("conv"), module.scope("norm"), 16, 16, 3);
  slice(layer.norm.running_variance, 0, 0, 5).fill(1e-40);
  slice(layer.conv.weight.detach(), 0, 0, 3).fill(1e-42);
  check_traced([&](const AnyTensor& x) { return std::vector{layer(x)}; }, {1, 12, 13, 16});
}

TEST_CASE("Fusion stops at a write in place") {
  const Module module;
  const Conv2d conv(module.scope("conv"), 16, 16, {.size = 3, .padding = 1});
  const auto overwrites_result = [&](const AnyTensor& x) {
    const AnyTensor h = conv(x);
    slice(h, 3, 0, 8).fill(-1);
    return std::vector{relu(h)};
  };
  const auto overwrites_input = [&](const AnyTensor& x) {
    const AnyTensor h = clone(x);
    const AnyTensor y = conv(h);
    h.fill(0);
    return std::vector{relu(y)};
  };
  check_traced(overwrites_result, {1, 5, 6, 16});
  check_traced(overwrites_input, {1, 5, 6, 16});
}

TEST_CASE("Changed weights are packed again, and the old program refuses to run") {
  const Module module;
  const ConvNorm layer(module.scope("conv"), module.scope("norm"), 16, 16, 3);
  const Shape shape{1, 5, 6, 16};
  const auto forward = [&](const AnyTensor& x) { return std::vector{layer(x)}; };
  PackedWeightCache packed_weights;
  for (const Parameter& tensor : module.state()) {
    INFO(tensor.name);
    Program before(forward, shape, cpu_device(), DType::float32, packed_weights);
    tensor.assign(seeded(tensor.name, tensor.value.shape(), 0.1, 0.5));
    check_traced(forward, shape, packed_weights);
    check_refused([&] { before.run(); }, {"changed since it was traced"});
  }
}

TEST_CASE("A cache that owns its weights keeps one that has several uses, and never packs one that it has freed") {
  const Module module;
  const Conv2d conv(module.scope("conv"), 16, 16);
  const BatchNorm first(module.scope("first"), 16);
  BatchNorm second(module.scope("second"), 16);
  seed_weights(module);
  const Shape shape{1, 5, 6, 16};
  PackedWeightCache owner(true);
  const auto shared = [&](const AnyTensor& x) { return std::vector{first(conv(x)), second(conv(x)), conv(x)}; };
  check_traced(shared, shape, owner);
  second.epsilon = 1;
  check_traced(shared, shape, owner);

  const auto single = [&](const AnyTensor& x) { return std::vector{second(conv(x))}; };
  second.epsilon = 2;
  const Program program(single, shape, cpu_device(), DType::float32, owner);
  second.bias.fill(1);
  check_refused([&] { Program(single, shape, cpu_device(), DType::float32, owner); }, {"has freed it"});
  check_refused([&] { conv(Tensor<float>::ones(shape)); }, {"has freed it"});
}

TEST_CASE("A cache that has freed a weight still serves it with a bias that each trace computes") {
  const Module module;
  const Conv2d conv(module.scope("conv"), 16, 16);
  seed_weights(module);
  const auto forward = [&](const AnyTensor& x) { return std::vector{conv2d(x, conv.weight, conv.bias * 2)}; };
  const auto x = Tensor<float>::ones({1, 5, 6, 16});
  const std::vector<float> expected = Tensor<float>(forward(x)[0]).to_vector();
  PackedWeightCache owner(true);
  for (int trace = 0; trace < 2; ++trace) {
    Program program(forward, x.shape(), cpu_device(), DType::float32, owner);
    program.input().copy_from(x);
    CHECK(map_error(Tensor<float>(program.run()[0]).to_vector(), expected) < 1e-5);
  }
  check_refused([&] { conv(x); }, {"has freed it"});
}

TEST_CASE("Arena blocks that are in use together never overlap, and leave little unused") {
  Random random(11);
  constexpr int rounds = 50;
  double mean_excess = 0;
  for (int round = 0; round < rounds; ++round) {
    constexpr std::size_t calls = 40;
    std::vector<detail::ArenaBlock> blocks(calls);
    for (std::size_t first = 0; first < calls; ++first)
      blocks[first] = {1 + random.below(1000), first, first + std::size_t(random.below(8))};
    const Index size = detail::place_greedily_by_size(blocks);
    Index peak = 0;
    for (std::size_t call = 0; call < calls; ++call) {
      std::vector<int> users(size);
      for (const detail::ArenaBlock& block : blocks) {
        for (Index i = 0; block.first <= call && call <= block.last && i < block.bytes; ++i)
          ++users.at(block.offset + i);
      }
      REQUIRE(std::ranges::max(users) == 1);
      peak = std::max<Index>(peak, std::ranges::count(users, 1));
    }
    mean_excess += (double(size) / double(peak) - 1) / rounds;
  }
  CHECK(mean_excess < 0.2);
}

TEST_CASE("State that a traced function writes advances once for each run, and stays readable") {
  const auto total = Tensor<float>::zeros({2});
  const auto runs = Tensor<float>::zeros({});
  const auto accumulate = [&](const AnyTensor& x) {
    runs.copy_from(runs + 1);
    total.copy_from(2 * total + x);
    return std::vector<AnyTensor>{total / runs};
  };
  PackedWeightCache packed_weights;
  Program program(accumulate, {2}, cpu_device(), DType::float32, packed_weights);
  CHECK(runs.item() == 0);
  program.input().copy_from(Tensor<float>::from({2}, {2, 4}));
  program.run();
  CHECK(Tensor<float>(program.run()[0]).to_vector() == std::vector<float>{3, 6});
  CHECK((total + 1).to_vector() == std::vector<float>{7, 13});
  total.fill(0);
  program.run();
  CHECK(total.to_vector() == std::vector<float>{2, 4});
  CHECK(runs.item() == 3);
}

TEST_CASE("What a program cannot repeat is refused") {
  AnyTensor state = Tensor<float>::zeros({3});
  check_refused([&] { check_traced([&](const AnyTensor& x) { return std::vector{state = state + x}; }, {3}); },
                {"variable outside", "copy_from"});
  check_refused([&] { check_traced([&](const AnyTensor& x) { return std::vector{-(state = x)}; }, {3}); },
                {"variable outside"});
  Module module;
  const Dropout dropout(module.scope(), 0.5);
  module.train();
  check_refused([&] { check_traced([&](const AnyTensor& x) { return std::vector{dropout(x)}; }, {3}); }, {"eval()"});
}

TEST_CASE("Graph layers and pooling trace, on the inference device too") {
  for (const Device& device : {cpu_device(), cpu_inference_device()}) {
    const Module module({.device = device});
    const Gcn gcn(module.scope("gcn"), 5, 8);
    const Gat gat(module.scope("gat"), 8, 4, {.heads = 2, .dropout = 0.5});
    const Graph batch =
        Graph::batch({Graph::from_edges(3, {{0, 1}, {1, 2}, {2, 2}}), Graph::grid(2, 3), Graph::from_edges(1, {})});
    const auto forward = [&](const AnyTensor& x) {
      const AnyTensor y = gat(relu(gcn(x, batch)), batch);
      return std::vector{
          y, pool_graphs(y, batch, Aggregation::mean), aggregate(y, batch, Aggregation::max),
          aggregate_messages(gather_source(y, batch) * gather_target(y, batch), batch, Aggregation::sum)};
    };
    check_traced(forward, {10, 5}, device);
  }
}

}  // namespace graphdepth::testing

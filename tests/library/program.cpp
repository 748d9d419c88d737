#include "graphdepth/compile/program.hpp"
#include "io/scratch.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

/// Runs the traced function on two inputs, against the eager one. Gives its number of calls.
Index check_traced(const std::function<std::vector<AnyTensor>(const AnyTensor&)>& forward, const Shape& shape) {
  PackedWeightCache filters;
  Program program(forward, shape, cpu_device(), DType::float32, filters);
  for (Random random(3); [[maybe_unused]] const int run : {0, 1}) {
    const auto x = Tensor<float>::normal(shape, random);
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

}  // namespace graphdepth::testing

// The public operations and layers against PyTorch's results, which oracle/operations.py wrote for the same cases.

#include <fstream>
#include <map>

#include "backend/trial.hpp"
#include "graphdepth/nn.hpp"
#include "oracle/seeded.hpp"

namespace graphdepth::testing {
namespace {

struct Inputs {
  Device device;
  DType type;
  std::map<std::string, AnyTensor> leaves{};
  Module module{ModuleOptions{device, type}};

  /// From 0 to count - 1.
  AnyTensor integers(const std::string& name, const Shape& shape, Index count) const {
    Random random = random_named(name);
    return Tensor<std::int64_t>::generate(shape, [&](Index) { return random.below(count); }, device);
  }
  AnyTensor eighths(const std::string& name, const Shape& shape) const {
    return cast(integers(name, shape, 33) - 16, type) / 8;
  }
  AnyTensor leaf(const std::string& name, const Shape& shape) {
    return leaves.try_emplace(name, eighths(name, shape).with_gradient()).first->second;
  }
  AnyTensor index(const Shape& shape, Index count) const { return integers("index", shape, count); }
  AnyTensor weight() const { return eighths("weight", {5}) + 3; }

  AnyTensor x = leaf("x", {3, 4, 5}), y = leaf("y", {3, 4, 5});
  AnyTensor m = integers("m", {3, 4, 5}, 19) - 9;
  AnyTensor n = masked_fill(integers("n", {3, 4, 5}, 7) - 3, integers("n", {3, 4, 5}, 7) == 3, 4);
};

AnyTensor stacked(std::initializer_list<AnyTensor> parts, Index axis = 0) { return stack(parts, axis); }

AnyTensor updated_in_place(Inputs& i) {
  AnyTensor z = i.x * 2;
  z += i.y;
  z *= i.x[0];
  z -= 1;
  z /= abs(i.y) + 1;
  return z;
}

AnyTensor unbound_in_reverse(Inputs& i) {
  const std::vector<AnyTensor> parts = unbind(i.x, 1);
  return stack(std::vector(parts.rbegin(), parts.rend()));
}

AnyTensor class_loss(Inputs& i, const AnyTensor& target, double smoothing,
                     LossReduction reduction = LossReduction::mean) {
  return cross_entropy(i.x, target, {i.weight(), 2, reduction, smoothing});
}

AnyTensor image(Inputs& i, Index channels) { return i.leaf("image", {2, 3, 4, channels}); }

/// The layer, with seeded weights that count among the leaves.
template <class Layer>
Layer seeded_layer(Inputs& i, Layer layer) {
  for (const Parameter& weight : i.module.parameters()) {
    weight.assign(i.eighths(weight.name, weight.value.shape()));
    i.leaves[weight.name] = weight.value;
  }
  return layer;
}
Conv2d conv(Inputs& i, Index inputs, Index outputs, const Conv2dOptions& options) {
  return seeded_layer(i, Conv2d(i.module.scope(), inputs, outputs, options));
}
AnyTensor deconvolved(Inputs& i, Index inputs, Index outputs, const ConvTranspose2dOptions& options) {
  return seeded_layer(i, ConvTranspose2d(i.module.scope(), inputs, outputs, options))(image(i, inputs));
}

/// Two groups after four steps, between which their rates change.
template <class Rule, class Options>
AnyTensor trained(Inputs& i, const Options& options) {
  const AnyTensor a = i.module.scope().parameter("a", i.eighths("a", {7}));
  const AnyTensor b = i.module.scope().parameter("b", i.eighths("b", {7}));
  Rule optimizer(i.module.parameters("a"), options);
  optimizer.add_param_group(i.module.parameters("b"), {.learning_rate = 0.25, .weight_decay = 0.5});
  for (Index applied = 0; applied < 4;) {
    optimizer.backward(mean(pow(a * b + a - 3, 2)));
    optimizer.step();
    if (optimizer.counts().applied == applied) continue;  // float16's loss scale is still falling
    const auto group = std::size_t(applied++ % 2);
    optimizer.set_learning_rate(optimizer.learning_rate(group) / 2, group);
  }
  return stacked({a, b}).detach();
}

// clang-format off
#define CASE(name, ...) {name, []([[maybe_unused]] Inputs& i) -> AnyTensor { return __VA_ARGS__; }}
const std::pair<std::string_view, AnyTensor (*)(Inputs&)> pytorch_cases[] = {
    CASE("sin", sin(i.x)),
    CASE("cos", cos(i.x)),
    CASE("elu", elu(i.x, 1.5)),
    CASE("leaky_relu", leaky_relu(i.x, 0.25)),
    CASE("silu", silu(i.x)),
    CASE("softplus", softplus(i.x)),
    CASE("log_softmax", log_softmax(i.x, 1)),
    CASE("var", var(i.x, {0, 2})),
    CASE("var_biased", var(i.x, 1, true, 0)),
    CASE("cumsum", cumsum(i.x, 1)),
    CASE("index_select", index_select(i.x, 1, i.index({6}, 4))),
    CASE("index_add", index_add(i.x[Slice{0, 2}], 0, cast<std::int32_t>(i.index({3}, 2)), i.y)),
    CASE("gather", gather(i.x, 1, i.index({2, 6, 3}, 4))),
    CASE("scatter_add", scatter_add(i.x, 2, i.index({3, 4, 4}, 5), i.y)),
    CASE("one_hot", one_hot(i.index({2, 3}, 4), 4)),
    CASE("sort", sort(i.x, 1, true).values),
    CASE("argsort", argsort(i.x)),
    CASE("topk", topk(i.x.detach(), 2, 0, false).values),
    CASE("argmax", stacked({argmax(i.x, 1), argmin(i.x, 1), argmax(i.m, 1), argmin(i.n, 1)})),
    CASE("argmax_of_all", argmax(i.x)),
    CASE("subscripts", i.x[-1, Slice{1, 100, 2}] * i.x[Slice{}, 2, Slice{3}][0, 1]),
    CASE("subscript_indices", i.x[i.index({2, 2}, 3)]),
    CASE("subscript_mask", i.x[select(i.m, 2, 0) > 0]),
    CASE("stack", stacked({i.x, i.y}, -2)),
    CASE("split", split(i.x, 2, 2)[2] * split(i.x, {1, 4}, 2)[1] + sum(chunk(i.y, 2, 1)[1], {1, 2}, true)),
    CASE("unbind", unbound_in_reverse(i)),
    CASE("squeeze", unsqueeze(squeeze(unsqueeze(i.x[Slice{0, 1}, Slice{}, Slice{2, 3}], 2)), 0) + slice(flatten(i.y, 0, 1), 1, 0, 1)),
    CASE("flip", flip(i.x, {0, -1})),
    CASE("pad", pad(i.x, {1, -2, 0, 2}, PadMode::constant, 0.5)),
    CASE("pad_reflect", pad(i.x, {2, 1, 0, 3}, PadMode::reflect)),
    CASE("pad_replicate", pad(i.x, {2, 1, 0, 3}, PadMode::replicate)),
    CASE("pad_circular", pad(i.x, {2, 1, 0, 3}, PadMode::circular)),
    CASE("in_place", updated_in_place(i)),
    CASE("masked_fill", masked_fill(i.x, i.m[0] > 0, -3)),
    CASE("masked_select", masked_select(i.x, i.y[0] > 0)),
    CASE("mask_product", (i.m < 0) * i.x + where(i.n == 4, i.x, i.y)),
    CASE("nonzero", nonzero(i.m > 5)),
    CASE("logic", stacked({(i.x == i.y) | ((i.m != i.n) & !(i.x > 0)), (i.m <= i.n) ^ (i.m >= 0.5)})),
    CASE("any_all", stacked({any(i.m > 6, 1), all(i.m > -7, 1)})),
    CASE("integer_arithmetic", abs(3 - i.m * i.n) + clamp(i.m, -2, 5) * 2 - minimum(i.m, -i.n) - 1),
    CASE("integer_division", stacked({floor_divide(i.m, i.n), remainder(i.m, i.n), floor_divide(i.m, -2), remainder(i.m, 4)})),
    CASE("integer_where", where(i.x > 0, i.m, i.n)),
    CASE("integer_reductions", stacked({sum(i.m, 1), max(i.m, 1), min(i.m, 1), sum(i.m > 0, 1)})),
    CASE("integer_cumsum", cumsum(cast<std::int32_t>(i.m), 0) + cumsum(i.m > 0, 2)),
    CASE("arange", concat({cast<float>(arange(7, -4, -3, i.device)), arange<float>(0.5, 2, 0.25, i.device), arange<float>(3, i.device)}, 0)),
    CASE("cross_entropy", cross_entropy(i.x[0], i.index({4}, 5))),
    CASE("cross_entropy_weighted", class_loss(i, i.index({3, 4}, 5), 0.25)),
    CASE("cross_entropy_each", class_loss(i, i.index({3, 4}, 5), 0, LossReduction::none)),
    CASE("cross_entropy_soft", class_loss(i, softmax(i.y), 0.25)),
    CASE("nll_loss", nll_loss(i.x[0], i.index({4}, 5), {.reduction = LossReduction::sum})),
    CASE("binary_cross_entropy", binary_cross_entropy(i.x / 8 + 0.5, i.y / 4 + 0.5, {.weight = i.weight()})),
    CASE("binary_cross_entropy_at_ends", binary_cross_entropy(cast(i.m > 0, i.type), i.n > 0)),
    CASE("with_logits", binary_cross_entropy_with_logits(i.x * 4, i.y / 4 + 0.5, {.reduction = LossReduction::none})),
    CASE("with_logits_weighted", binary_cross_entropy_with_logits(i.x, i.m > 0, {.pos_weight = i.weight()})),
    CASE("regression_losses", mse_loss(i.x, i.y) + l1_loss(i.x, i.y, LossReduction::none)),
    CASE("depthwise", conv(i, 3, 3, {.size = 3, .stride = {1, 2}, .padding = 1, .groups = 3})(image(i, 3), Activation::relu)),
    CASE("depthwise_multiplier", conv(i, 2, 6, {.size = {1, 2}, .stride = 2, .dilation = 2, .groups = 2})(image(i, 2))),
    CASE("grouped", conv(i, 4, 6, {.size = 2, .groups = 2})(image(i, 4), Activation::relu)),
    CASE("transposed", deconvolved(i, 3, 2, {.size = 3, .stride = 2, .padding = {1, 2}, .output_padding = {1, 0}})),
    CASE("transposed_grouped", deconvolved(i, 4, 4, {.size = 2, .padding = 1, .dilation = 2, .groups = 2})),
    CASE("transposed_depthwise", deconvolved(i, 2, 2, {.size = 2, .stride = {1, 3}, .padding = 1, .groups = 2})),
    CASE("transposed_narrowing", deconvolved(i, 4, 2, {.size = {1, 2}, .groups = 2})),
    CASE("group_norm", seeded_layer(i, GroupNorm(i.module.scope(), 2, 6))(image(i, 6), Activation::relu)),
    CASE("group_norm_of_rows", seeded_layer(i, GroupNorm(i.module.scope(), 1, 5))(i.x[0])),
    CASE("embedding", seeded_layer(i, Embedding(i.module.scope(), 4, 3, {.padding_idx = 1}))(i.index({2, 5}, 4))),
    CASE("align_corners", resize(image(i, 2), 7, 3, true)),
    CASE("align_corners_of_one", resize(slice(image(i, 1), 2, 0, 1), 1, 3, true)),
    CASE("bicubic", resize_bicubic(image(i, 2), 5, 3)),
    CASE("sgd", trained<SGD>(i, SGDOptions{.learning_rate = 0.125})),
    CASE("sgd_momentum", trained<SGD>(i, SGDOptions{.learning_rate = 0.125, .momentum = 0.75, .weight_decay = 0.25})),
    CASE("sgd_nesterov", trained<SGD>(i, SGDOptions{.learning_rate = 0.125, .momentum = 0.75, .nesterov = true})),
    CASE("adamw_groups", trained<AdamW>(i, AdamOptions{.learning_rate = 0.125, .epsilon = 0.125})),
};
#undef CASE
// clang-format on

std::map<std::string, Tensor<double>> read_pytorch_fixture() {
  std::ifstream file(GRAPHDEPTH_SOURCE_DIR "/tests/backend/fixtures/pytorch.txt");
  std::map<std::string, Tensor<double>> fixture;
  std::string name;
  for (int rank = 0; file >> name >> rank;) {
    const auto next = [&](Index /*i*/) {
      double value = 0;
      file >> value;
      return value;
    };
    Shape shape;
    while (shape.rank() < rank) shape.push_back(Index(next(0)));
    fixture[name] = Tensor<double>::generate(shape, next);
  }
  return fixture;
}

/// Within a few roundings of the largest value. The fixture has nine digits.
void check_result(const AnyTensor& actual, const Tensor<double>& expected) {
  REQUIRE(to_string(actual.shape()) == to_string(expected.shape()));
  const double error = max(abs(cast<double>(to_device(actual.detach(), cpu_device())) - expected)).item();
  const double rounding = is_floating(actual.dtype()) ? std::max(roundoff(actual.dtype()), 1e-9) : 0;
  CHECK(error <= 8 * rounding * max(abs(expected)).item());
}

}  // namespace

TEST_CASE("Operations, losses and layers give PyTorch's results and gradients") {
  const auto fixture = read_pytorch_fixture();
  for (const Trial& trial : trials()) {
    for (const TestDevice& tested : trial.devices) {
      if (tested.set_up) tested.set_up();
      std::size_t compared = 0;
      for (const auto& [name, compute] : pytorch_cases) {
        INFO(text(name, " in ", trial.type, " on ", tested.device, " ", tested.note));
        Inputs inputs{tested.device, trial.type};
        const AnyTensor output = compute(inputs);
        if (output.tracks_gradient()) output.backward(inputs.eighths("output gradient", output.shape()));
        std::map<std::string, AnyTensor> results{{"output", output}};
        for (const auto& [leaf, tensor] : inputs.leaves) results[leaf] = tensor.gradient();
        for (const auto& result : results) {
          if (!result.second.defined()) continue;
          INFO(result.first);
          check_result(result.second, fixture.at(text(name, "/", result.first)));
          ++compared;
        }
      }
      CHECK(compared == fixture.size());
    }
  }
}

}  // namespace graphdepth::testing

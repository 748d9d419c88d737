#include "oracle/comparison.hpp"
#include "oracle/same_subgradients.hpp"

namespace graphdepth::testing {
namespace {

void check_single(const std::string& fixture, const Experiment& experiment) {
  const Oracle oracle(fixture, experiment);
  for (const InstructionSet instructions : available_instruction_sets()) {
    oracle.check_within(cpu_device(instructions), DType::float32, 1e-4);
  }
}

Experiment residual_block(const Shape& input, Index width, Index stride, bool bottleneck) {
  return block([=](const Scope& scope) { return ResidualBlock(scope, input[3], width, stride, bottleneck); }, input);
}

}  // namespace

TEST_CASE("Each encoder's model has as many parameters as PyTorch's") {
  const auto count = [](Encoder encoder) {
    return AnyGraphDepth({.encoder = encoder}, {.random_weights = false}).parameter_count();
  };
  CHECK(count(Encoder::resnet18) == 13'365'314);
  CHECK(count(Encoder::resnet34) == 23'473'474);
  CHECK(count(Encoder::resnet50) == 39'316'898);
  CHECK(count(Encoder::resnet101) == 58'309'026);
}

TEST_CASE("Adam and AdamW follow PyTorch through clipping, a warm-up and a cosine") {
  check_single("adam", descent<Adam>);
  check_single("adamw", descent<AdamW>);
}

TEST_CASE("Residual blocks match torchvision's") {
  check_single("basic_block", residual_block({2, 14, 17, 64}, 64, 1, false));
  check_single("basic_block_strided", residual_block({2, 21, 26, 32}, 64, 2, false));
  check_single("bottleneck", residual_block({2, 14, 17, 128}, 32, 1, true));
  check_single("bottleneck_strided", residual_block({2, 21, 26, 64}, 32, 2, true));
}

TEST_CASE("A decoder stage matches the oracle's on each graph") {
  for (const std::string graph : {"grid4", "grid8", "knn"}) {
    const auto stage = [&](const Scope& scope) {
      return DecoderStage(scope, {.graph = graph_named(graph)}, 1, 80, 32);
    };
    check_single("stage_" + graph, block(stage, Shape{2, 7, 9, 32}, Shape{2, 14, 17, 48}));
  }
}

TEST_CASE("ResNet-18 GraphDepth predicts and trains as the oracle does") {
  set_cpu_threads(2);  // other splits of the sums round differently, and may flip a ReLU
  for (const char* graph : {"grid8", "knn"}) {
    const Oracle oracle = small_model_oracle(graph);
    for (const InstructionSet instructions : available_instruction_sets())
      oracle.check_within(cpu_device(instructions), DType::float32, 1e-4);
    if (cpu_has_bfloat16()) oracle.check_beside_autocast(cpu_bfloat16_device());
  }
  set_cpu_threads(0);
}

TEST_CASE("DINOv2 GraphDepth predicts and trains as the oracle does" * doctest::test_suite("slow")) {
  const Oracle oracle("dinov2", Training{{.encoder = Encoder::dinov2_small}, 28, 42, 1});
  oracle.check_within(cpu_device(), DType::float32, 1e-4);
}

TEST_CASE("ResNet-101 GraphDepth follows the oracle for five steps in float64" * doctest::test_suite("slow")) {
  for (const std::string graph : {"grid8", "knn"}) {
    const Oracle checked("resnet101_" + graph + "_steps", Training{{.graph = graph_named(graph)}, 96, 128, 5});
  }
}

// A float32 gradient's error comes from the ReLUs that rounding flips. On a small map those are so few that the ratio
// of two libraries' errors is luck, so this runs at the training size.
TEST_CASE("ResNet-101 GraphDepth in float32 is within three times PyTorch's error" * doctest::test_suite("slow")) {
  set_cpu_threads(2);  // sums are split by thread, so this gives every machine the same rounding
  for (const std::string graph : {"grid8", "knn"}) {
    SameSubgradients cpu;
    const Oracle oracle("resnet101_" + graph, Training{{.graph = graph_named(graph)}, 240, 320, 1}, cpu.device());
    oracle.check_beside_pytorch(cpu.device(), DType::float32);
    MESSAGE(text("rounding flipped ", cpu.flipped_relus, " ReLUs and ", cpu.flipped_signs, " signs in the loss"));
    CHECK(cpu.flipped_relus + cpu.flipped_signs < 1000);  // of over a million
  }
  set_cpu_threads(0);
}

}  // namespace graphdepth::testing

#include "graphdepth/models/save_model.hpp"
#include "io/scratch.hpp"
#include "train/batches.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

namespace {

/// The projection's target for each pixel at 1/16 of the size, by plain loops over the patches of a 56x42 image.
std::vector<double> expected_features(const AnyTensor& image) {
  const Module teacher;
  const Dinov2 transformer(teacher.scope());
  load_tensors(teacher.state(), Safetensors::open(shipped_weights), "encoder.vit.");
  const auto taps = transformer(resize(image, 42, 56));
  std::vector<double> values = cast<double>(concat({taps[2], taps[3]}, 3)).to_vector();
  const std::size_t channels = 768;
  const double pixels = double(values.size()) / channels;
  for (std::size_t channel = 0; channel < channels; ++channel) {
    double mean = 0, square = 0;
    for (std::size_t i = channel; i < values.size(); i += channels) {
      mean += values[i] / pixels;
      square += values[i] * values[i] / pixels;
    }
    for (std::size_t i = channel; i < values.size(); i += channels)
      values[i] = (values[i] - mean) / std::sqrt(square - mean * mean + 1e-4);
  }
  return values;
}

}  // namespace

TEST_SUITE("slow") {
  TEST_CASE("distillation scores a linear projection onto the teacher's standardised patches") {
    const AnyGraphDepth student({.encoder = Encoder::resnet18});
    const Distillation distillation(shipped_weights, student);
    Random random(4);
    const auto image = Tensor<float>::normal({2, 40, 56, 3}, random);
    const auto map = Tensor<float>::normal({2, 3, 4, 128}, random);
    const auto weights = Tensor<float>::uniform({768, 1, 1, 128}, random, -0.1, 0.1);
    distillation.state().front().assign(weights);

    const std::vector<double> features = expected_features(image);
    const std::vector<float> x = map.to_vector(), w = weights.to_vector();
    double squares = 0;
    for (std::size_t i = 0; i < features.size(); ++i) {
      double projected = 0;
      for (std::size_t c = 0; c < 128; ++c) projected += x[i / 768 * 128 + c] * w[i % 768 * 128 + c];
      squares += (projected - features[i]) * (projected - features[i]);
    }
    CHECK(Tensor<float>(distillation.loss(image, {{{}, map}})).item() ==
          doctest::Approx(5 * squares / double(features.size())).epsilon(1e-4));
  }

  TEST_CASE("a teacher leaves the student alone until its projection has learnt") {
    const AnyGraphDepth student = model_with_frozen_norms(DType::float32);
    const Distillation distillation(shipped_weights, student);
    const Batch batch = batch_of({1, 2}, {0.5, 1});
    const GradientList alone = gradients_of(student, batch);
    CHECK(worst_distance(gradients_of(student, batch, {.distillation = &distillation}), alone) < 1e-6);
    Adam(distillation.parameters()).step();
    CHECK(worst_distance(gradients_of(student, batch, {.distillation = &distillation}), alone) > 1e-3);
  }
}

TEST_CASE("a ResNet cannot teach") {
  const Scratch scratch;
  const AnyGraphDepth resnet({.encoder = Encoder::resnet18});
  save_model(resnet, {}, scratch / "resnet.safetensors");
  check_refused([&] { Distillation(scratch / "resnet.safetensors", resnet); }, {"resnet.safetensors", "dinov2-small"});
}

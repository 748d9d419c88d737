// The product at its real sizes, at which the libraries choose other kernels. It is too slow for the hosted back end.
#include "cuda/gpu_under_test.hpp"
#include "graphdepth/io/image.hpp"
#include "graphdepth/predictor.hpp"
#include "oracle/experiments.hpp"
#include "support/shipped_files.hpp"

namespace graphdepth::testing {
namespace {

/// The mean and the largest of |actual / expected - 1|.
std::pair<double, double> relative_errors(const FloatImage& actual, const FloatImage& expected) {
  REQUIRE(actual.values.size() == expected.values.size());
  double sum = 0;
  double largest = 0;
  for (std::size_t i = 0; i < actual.values.size(); ++i) {
    const double error = std::abs(actual.values[i] / expected.values[i] - 1);
    sum += error;
    largest = std::max(largest, error);
  }
  return {sum / double(actual.values.size()), largest};
}

/// All but the camera-aware parts.
void copy_shipped_weights(const AnyGraphDepth& model) {
  const Safetensors file = Safetensors::open(shipped_weights);
  const AnyGraphDepth shipped(describe(file).config, {.device = model.device(), .random_weights = false});
  load_weights(shipped, file);
  for (const Parameter& tensor : model.state())
    tensor.assign(std::ranges::find(shipped.state(), tensor.name, &Parameter::name)->full_precision());
}

/// With constant norms: under batch statistics even PyTorch's float32 gradients of a deep ResNet are 3% off.
Results gradients_of(Encoder encoder, const Shape& input, const Device& device, DType type) {
  constexpr double loss_scale = 256;
  const AnyGraphDepth model({encoder}, {.device = device, .type = type, .random_weights = false});
  encoder == Encoder::dinov2_small ? copy_shipped_weights(model) : seed_weights(model);
  const AnyTensor image = to_device(cast<float>(seeded("image", input, -2, 2)), device);
  const AnyTensor target = to_device(cast<float>(seeded("target", input.with(3, 1), 6, 10)), device);
  (graphdepth_loss(model(image), target) * loss_scale).backward();
  return after_backward(model, loss_scale);
}

void check_gradients(Encoder encoder, const Shape& input) {
  const Device gpu = gpu_under_test();
  const Results expected = gradients_of(encoder, input, cpu_device(), DType::float32);
  for (const DType type : types_under_test()) {
    const Results actual = gradients_of(encoder, input, gpu, type);
    std::pair<double, std::string> worst;
    for (const auto& [name, values] : expected) {
      const double error = relative_l2_error(actual.at(name), values);
      CHECK_MESSAGE(error < (type == DType::float32   ? 2e-3
                             : type == DType::float16 ? 0.1
                                                      : 0.4),
                    text(type, " ", name));
      worst = std::max(worst, {error, name});
    }
    MESSAGE(text(encoder, " in ", type, ": the worst is ", worst.second, ", off by ", worst.first));
  }
}

}  // namespace

TEST_CASE("The shipped model gives the CPU's metres for an image" * doctest::test_suite("slow")) {
  const Device gpu = gpu_under_test();
  const Image image = read_image(GRAPHDEPTH_SOURCE_DIR "/assets/motorcycle.jpg");
  const DepthMap expected = Predictor::load(shipped_weights).predict(image);
  for (const DType type : types_under_test()) {
    const Predictor predictor = Predictor::load(shipped_weights, {gpu, type});
    const double allowed = type == DType::float32 ? 1e-5 : type == DType::float16 ? 2e-3 : 2e-2;
    for (const DepthMap& map :
         {predictor.predict(image), predictor.predict_batch(std::vector<ImageView>(8, image))[7]}) {
      const auto [mean, largest] = relative_errors(map.depth, expected.depth);
      MESSAGE(text(type, ": depth is off by ", mean, " on average, and ", largest, " at most"));
      CHECK(mean < allowed);
      CHECK(largest < 20 * allowed);
      CHECK(relative_errors(map.uncertainty, expected.uncertainty).first < 2 * allowed);
    }
  }
}

TEST_CASE("The shipped model's gradients at its training size are the CPU's" * doctest::test_suite("slow")) {
  check_gradients(Encoder::dinov2_small, {8, 336, 448, 3});
}

TEST_CASE("A bottleneck ResNet's gradients at the paper's size are the CPU's" * doctest::test_suite("slow")) {
  check_gradients(Encoder::resnet50, {8, 512, 512, 3});  // It has every shape of ResNet-101's layers.
}

}  // namespace graphdepth::testing

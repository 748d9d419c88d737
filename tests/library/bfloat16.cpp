#include <doctest/doctest.h>

#include "graphdepth/nn/attention.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

struct ConvolutionCase {
  Shape input;
  Index outputs, size, stride;
};

/// The largest error against float64 of a convolution in bfloat16 and of its two gradients.
double bfloat16_error(const ConvolutionCase& layer, DType operands) {
  const auto run = [&](const Device& device, DType type) {
    Random random(3);
    const auto operand = [&](const Shape& shape) {
      return cast(cast(AnyTensor(Tensor<float>::normal(shape, random, device)), operands), type);
    };
    const AnyTensor x = operand(layer.input).with_gradient();
    const AnyTensor weight = operand({layer.outputs, layer.size, layer.size, layer.input[3]}).with_gradient();
    const AnyTensor y = conv2d(x, weight, {}, {.stride = layer.stride, .padding = layer.size / 2});
    sum(y * operand(y.shape())).backward();
    return std::array{y.detach(), x.gradient(), weight.gradient()};
  };
  const auto got = run(cpu_bfloat16_device(), DType::float32);
  const auto exact = run(cpu_device(), DType::float64);
  double worst = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double error = map_error(cast<float>(got[i]).to_vector(), cast<float>(exact[i]).to_vector());
    REQUIRE(is_finite(error));
    worst = std::max(worst, error);
  }
  return worst;
}

}  // namespace

TEST_CASE("A CPU without bfloat16 refuses it" * doctest::skip(cpu_has_bfloat16())) {
  CHECK_THROWS_WITH_AS(cpu_bfloat16_device(), doctest::Contains("has no bfloat16"), Error);
}

TEST_CASE("bfloat16 convolutions lose only what rounding their operands does" * doctest::skip(!cpu_has_bfloat16())) {
  for (const ConvolutionCase& layer : std::vector<ConvolutionCase>{{{1, 1, 1, 416}, 426, 1, 1},
                                                                   {{2, 13, 17, 64}, 264, 1, 1},
                                                                   {{1, 5, 7, 1130}, 550, 1, 1},
                                                                   {{1, 9, 11, 96}, 64, 1, 2},
                                                                   {{1, 9, 11, 130}, 37, 3, 2},
                                                                   {{2, 21, 30, 3}, 64, 7, 2},
                                                                   {{1, 3, 2, 32}, 16, 3, 1}}) {
    INFO(text(layer.input, " to ", layer.outputs));
    CHECK(bfloat16_error(layer, DType::bfloat16) < 2e-6);
    // Each of two operands loses 0.17% of its root mean square.
    CHECK(bfloat16_error(layer, DType::float32) == doctest::Approx(2.4e-3).scale(0).epsilon(0.25));
  }
}

TEST_CASE("Winograd's method in 16 bits loses no more than bfloat16 does" * doctest::skip(!cpu_has_bfloat16())) {
  for (const ConvolutionCase& layer : std::vector<ConvolutionCase>{
           {{2, 13, 18, 160}, 96, 3, 1}, {{1, 50, 61, 32}, 48, 3, 1}, {{1, 90, 130, 32}, 32, 3, 1}}) {
    INFO(text(layer.input, " to ", layer.outputs));
    CHECK(bfloat16_error(layer, DType::float32) < 3e-3);
  }
}

TEST_CASE("Attention's gradients in bfloat16 lose what rounding their operands does" *
          doctest::skip(!cpu_has_bfloat16())) {
  for (const auto& [batch, queries, keys, heads, size] :
       {std::array<Index, 5>{1, 77, 77, 2, 64}, {2, 13, 130, 3, 20}, {1, 2, 64, 1, 100}, {1, 129, 301, 1, 32}}) {
    const auto gradients = [&](const Device& device, DType type) {
      Random random(4);
      const auto operand = [&](Index tokens) {
        return cast(AnyTensor(Tensor<float>::normal({batch, tokens, heads * size}, random, device)), type)
            .with_gradient();
      };
      const std::array x{operand(queries), operand(keys), operand(keys)};
      sum(attention(x[0], x[1], x[2], heads) * operand(queries)).backward();
      return std::array{x[0].gradient(), x[1].gradient(), x[2].gradient()};
    };
    const auto got = gradients(cpu_bfloat16_device(), DType::float32);
    const auto exact = gradients(cpu_device(), DType::float64);
    for (std::size_t i = 0; i < got.size(); ++i) {
      INFO(text("operand ", i, " of ", queries, " queries and ", keys, " keys"));
      // Up to three products lie on a gradient's path, and each loses 2.4e-3.
      CHECK(map_error(cast<float>(got[i]).to_vector(), cast<float>(exact[i]).to_vector()) <
            std::sqrt(3) * 2.4e-3 * 1.3);
    }
  }
}

}  // namespace graphdepth::testing

#include <doctest/doctest.h>

#include <algorithm>
#include <limits>

#include "graphdepth/compile/program.hpp"
#include "graphdepth/nn/attention.hpp"
#include "library/examples.hpp"

namespace graphdepth::testing {
namespace {

/// One for each way in which this CPU can multiply int8.
std::vector<Device> int8_devices() {
  std::vector<Device> devices;
  for (const InstructionSet instructions : available_instruction_sets()) {
    devices.push_back(cpu_int8_device(instructions));
    const Device extended = cpu_int8_device(instructions, true);
    if (text(extended) != text(devices.back())) devices.push_back(extended);
  }
  return devices;
}

/// Arm's dot products convolve directly, in 8 bits, where the others use Winograd's method.
bool convolves_directly(const Device& device) {
  return text(device).contains("DotProd") || text(device).contains("I8MM");
}

/// Calls `check(got, exact)` for each of `devices`, on relu(conv2d(x) + bias + residual) in int8 and in float64.
template <class Check>
void compare_int8(const AnyTensor& x, const AnyTensor& weight, const ConvolutionOptions& options, Check check,
                  const std::vector<Device>& devices = int8_devices()) {
  Random random(5);
  const auto bias = Tensor<float>::normal({weight.dim(0)}, random);
  const auto products = conv2d(cast<double>(x), cast<double>(weight), cast<double>(bias), options);
  const auto residual = Tensor<float>::normal(products.shape(), random);
  const auto exact = cast<float>(relu(products + cast<double>(residual)));
  for (const Device& device : devices) {
    const auto forward = [&](const AnyTensor& in) {
      return std::vector{relu(conv2d(in, weight, bias, options) + residual)};
    };
    PackedWeightCache packed_weights;
    Program program(forward, x.shape(), device, DType::float32, packed_weights);
    program.input().copy_from(x);
    INFO(text(x.shape(), " by ", weight.shape(), " on ", device));
    check(Tensor<float>(program.run()[0]), exact);
  }
}

auto within(double least, double most) {
  return [=](const Tensor<float>& got, const Tensor<float>& exact) {
    const double error = map_error(got.to_vector(), exact.to_vector());
    CHECK(error >= least);
    CHECK(error <= most);
  };
}

/// Weights that 8 bits hold exactly, with another scale for each output.
Tensor<float> whole_weights(const Shape& shape, Random& random) {
  const Index depth = shape.elements(1);
  return Tensor<float>::generate(shape, [&](Index i) {
    return double(i % depth == 0 ? 127 : random.below(255) - 127) * double(1 + i / depth % 7) / 512;
  });
}

/// Inputs that 8 bits hold exactly, since every pixel spans the same 254 steps.
Tensor<float> whole_inputs(const Shape& shape, Random& random) {
  return Tensor<float>::generate(shape, [&](Index i) {
    const Index channel = i % shape[3];
    return double(channel == 0 ? -54 : channel == 1 ? 200 : random.below(255) - 54) / 64;
  });
}

}  // namespace

TEST_CASE("int8 convolutions of whole numbers lose only what rounding their inputs to 16 bits does") {
  struct Layer {
    Shape input;
    Index outputs, size, stride;
  };
  Random random(4);
  for (const auto& [input, outputs, size, stride] :
       {Layer{{1, 1, 1, 416}, 26, 1, 1}, Layer{{2, 13, 17, 64}, 264, 1, 1}, Layer{{1, 5, 7, 1130}, 150, 1, 1},
        Layer{{1, 9, 11, 130}, 37, 3, 2}, Layer{{2, 21, 30, 3}, 64, 7, 2}, Layer{{1, 9, 55, 4}, 70, 9, 1},
        Layer{{1, 28, 42, 3}, 20, 14, 14}, Layer{{1, 3, 2, 32}, 16, 3, 1}}) {
    const auto weight = whole_weights({outputs, size, size, input[3]}, random);
    compare_int8(whole_inputs(input, random), weight, {.stride = stride, .padding = size / 2}, within(0, 5e-4));
    // 254 steps over the seven deviations of a normal row each round by 0.8% of one.
    compare_int8(Tensor<float>::normal(input, random), weight, {.stride = stride, .padding = size / 2},
                 within(1e-5, 1.2e-2));
  }
  for (const Shape& input : {Shape{2, 13, 18, 160}, Shape{1, 50, 61, 32}}) {
    const auto x = Tensor<float>::normal(input, random);
    const auto weight = whole_weights({48, 3, 3, input[3]}, random);
    for (const Device& device : int8_devices()) {
      // Winograd's method magnifies it.
      compare_int8(x, weight, {.padding = 1}, within(1e-5, convolves_directly(device) ? 1.2e-2 : 5e-3), {device});
    }
  }
}

TEST_CASE("int8 convolutions of large maps lose what Winograd's method makes of rounding to 8 bits") {
  Random random(9);
  // Rounding the inputs and the filter each loses 0.7% of a deviation, which the transforms make 4.8 times as much.
  for (const auto& [input, outputs] : {std::pair{Shape{2, 21, 26, 96}, 80}, std::pair{Shape{1, 30, 61, 64}, 128}}) {
    const auto weight = whole_weights({outputs, 3, 3, input[3]}, random);
    compare_int8(Tensor<float>::normal(input, random), weight, {.padding = 1}, within(1e-5, 5.5e-2));
  }
  const auto x = Tensor<float>::zeros({1, 32, 32, 64});
  const auto weight = whole_weights({64, 3, 3, 64}, random);
  compare_int8(x, weight, {.padding = 1}, within(0, 1e-6));
  slice(slice(x, 1, 9, 10), 2, 6, 7).fill(std::numeric_limits<double>::quiet_NaN());
  for (const Device& device : int8_devices()) {
    const auto check = [&](const auto& got, const auto& exact) {
      // Winograd's method, which gives `exact` too, spreads the NaN past its 3x3 window.
      if (!convolves_directly(device)) CHECK(max(is_finite(got) - is_finite(exact)).item() == 0);
      CHECK(max(is_finite(slice(slice(got, 1, 8, 11), 2, 5, 8))).item() == 0);
      CHECK(min(is_finite(slice(got, 1, 12, 32))).item() == 1);
    };
    compare_int8(x, weight, {.padding = 1}, check, {device});
  }
}

TEST_CASE("w8a16 rounds no input to 8 bits, whichever algorithm the layer takes") {
  Random random(12);
  std::vector<Device> devices;
  for (const InstructionSet instructions : available_instruction_sets())
    devices.push_back(cpu_w8a16_device(instructions));
  const auto check = [&](const Shape& input, Index outputs, Index size, Index stride, double limit) {
    compare_int8(Tensor<float>::normal(input, random), whole_weights({outputs, size, size, input[3]}, random),
                 {.stride = stride, .padding = size / 2}, within(1e-6, limit), devices);
  };
  check({2, 13, 17, 384}, 70, 1, 1, 5e-4);
  check({1, 9, 11, 130}, 37, 3, 2, 5e-4);
  check({2, 21, 30, 3}, 64, 7, 2, 5e-4);
  check({1, 30, 61, 64}, 128, 3, 1, 5e-3);  // Winograd's method magnifies the rounding.
}

TEST_CASE("Quantised attention stays within what rounding its four operands does") {
  struct Case {
    Index batch, queries, keys, heads, size;
  };
  Random random(10);
  for (const auto& [batch, queries, keys, heads, size] :
       {Case{1, 77, 77, 2, 64}, Case{2, 13, 130, 3, 20}, Case{1, 1, 64, 1, 100}, Case{1, 25, 700, 1, 32}}) {
    const auto query = Tensor<float>::normal({batch, queries, heads * size}, random);
    const auto key = Tensor<float>::normal({batch, keys, heads * size}, random);
    // An offset that all the values share must cost nothing.
    const auto value = Tensor<float>::normal(key.shape(), random) + 100;
    const auto exact = cast<float>(attention(cast<double>(query), cast<double>(key), cast<double>(value), heads));
    std::vector<Device> devices = int8_devices();
    if (cpu_has_bfloat16()) devices.push_back(cpu_bfloat16_device());
    for (const Device& device : devices) {
      const bool is_bfloat16 = cpu_has_bfloat16() && &device == &devices.back();
      INFO(text(query.shape(), " on ", key.shape(), " on ", device));
      const auto attend = [&, count = heads](const Tensor<float>& keys_given) {
        return attention(to_device(query, device), to_device(keys_given, device), to_device(value, device), count);
      };
      within(0, is_bfloat16 ? 2e-3 : 3e-2)(attend(key), exact);
      const auto spoilt = clone(key);
      slice(slice(spoilt, 1, keys - 1, keys), 2, 0, 1).fill(std::numeric_limits<double>::quiet_NaN());
      CHECK(max(is_finite(slice(attend(spoilt), 2, 0, size))).item() == 0);
    }
  }
}

TEST_CASE("int8 rounds each weight to the nearest of 255 levels") {
  Random random(6);
  // Uniform weights then lose 1 / 254 of their root mean square, and the ReLU leaves a little more of the variation.
  compare_int8(whole_inputs({1, 9, 9, 256}, random), Tensor<float>::uniform({64, 1, 1, 256}, random, -1, 1), {},
               within(0.9 / 254, 1.4 / 254));
}

TEST_CASE("No input overflows int8's sums, and a loud pixel costs a quiet one nothing") {
  for (const Index size : {1, 3}) {
    compare_int8(Tensor<float>::full({1, 16, 16, 2048 / size / size / 32 * 32}, 3),
                 Tensor<float>::ones({16, size, size, 2048 / size / size / 32 * 32}), {.padding = 1}, within(0, 5e-3));
  }
  Random random(7);
  const auto x = whole_inputs({1, 2, 9, 128}, random);
  slice(x, 1, 0, 1).fill(1e12);
  compare_int8(x, whole_weights({32, 1, 1, 128}, random), {},
               [](const auto& got, const auto& exact) { within(0, 5e-4)(slice(got, 1, 1, 2), slice(exact, 1, 1, 2)); });
}

TEST_CASE("int8 keeps zeros finite and NaN visible") {
  Random random(8);
  const auto x = Tensor<float>::zeros({1, 2, 9, 128});
  const auto weight = whole_weights({32, 1, 1, 128}, random);
  slice(weight, 0, 0, 2).fill(1e-42);
  compare_int8(x, weight, {}, within(0, 1e-6));
  slice(slice(x, 1, 0, 1), 3, 5, 6).fill(std::numeric_limits<double>::quiet_NaN());
  compare_int8(x, weight, {}, [](const auto& got, const auto& exact) {
    CHECK(is_finite(got).to_vector() == is_finite(exact).to_vector());
  });
}

}  // namespace graphdepth::testing

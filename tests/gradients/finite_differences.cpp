#include "gradients/finite_differences.hpp"

#include <cmath>
#include <numeric>

namespace graphdepth::testing {
namespace {

constexpr double half_step = 1e-6;

std::vector<double> values_of(const AnyTensor& x) { return Doubles(x.detach()).to_vector(); }

/// Subtracts before it sums, so the results that did not move add no rounding.
double central_difference(const std::function<AnyTensor()>& compute, const std::vector<double>& weighting,
                          const AnyTensor& input, Index element) {
  const NoGradient no_gradient;
  View place = input.view();
  for (int axis = 0; axis < input.rank(); ++axis) {
    const Index position = element / input.shape().elements(axis + 1) % input.dim(axis);
    place = place.sliced(axis, position, position + 1);
  }
  const Doubles number(place);
  const double original = number.item();
  const auto moved_by = [&](double step) {
    number.fill(original + step);
    return values_of(compute());
  };
  const std::vector<double> above = moved_by(half_step);
  const std::vector<double> below = moved_by(-half_step);
  number.fill(original);
  double change = 0;
  for (std::size_t i = 0; i < weighting.size(); ++i) change += weighting[i] * (above[i] - below[i]);
  return change / (2 * half_step);
}

}  // namespace

Doubles sample(const Shape& shape, double low, double high) {
  Random random = Random(from_bits<std::uint64_t>(low)).fork(from_bits<std::uint64_t>(high));
  for (const Index size : shape) random = random.fork(size);
  return Doubles::uniform(shape, random, low, high);
}

void check_against_differences(const std::string& name, const std::function<AnyTensor()>& compute,
                               const std::vector<AnyTensor>& inputs, Index max_elements) {
  for (const AnyTensor& input : inputs) input.clear_gradient();
  const AnyTensor result = compute();
  Random random(1);
  const Doubles seed = Doubles::uniform(result.shape(), random, -1, 1);
  result.backward(seed);
  const std::vector<double> weighting = seed.to_vector();

  for (const AnyTensor& input : inputs) {
    INFO(text(name, ": input ", &input - inputs.data(), " of shape ", input.shape()));
    REQUIRE(input.gradient().shape() == input.shape());
    const std::vector<double> gradient = values_of(input.gradient());
    const double typical =
        std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0) / double(input.size()));
    CHECK_MESSAGE(typical > 1e-7, "a gradient this small proves nothing");
    for (Index i = 0; i < std::min(input.size(), max_elements); ++i) {
      const Index element = input.size() <= max_elements ? i : random.below(input.size());
      const double difference = central_difference(compute, weighting, input, element);
      const bool agrees = std::abs(gradient[element] - difference) <= 1e-6 * (typical + std::abs(difference)) + 1e-8;
      CHECK_MESSAGE(agrees,
                    text("element ", element, " is ", gradient[element], ", off by ", gradient[element] - difference));
      if (!agrees) break;
    }
  }
}

}  // namespace graphdepth::testing

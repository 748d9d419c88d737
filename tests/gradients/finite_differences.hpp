#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <string>
#include <tuple>
#include <vector>

#include "graphdepth/nn/module.hpp"

namespace graphdepth::testing {

using Doubles = Tensor<double>;

/// Seeded by the shape and the range, so a test gets the same numbers whichever tests run before it.
Doubles sample(const Shape& shape, double low = -2, double high = 2);

/// Checks the gradient of a random weighting of `compute`'s result against central differences. `inputs` track their
/// gradients and are read by `compute`. A large input is checked at `max_elements` random places.
void check_against_differences(const std::string& name, const std::function<AnyTensor()>& compute,
                               const std::vector<AnyTensor>& inputs, Index max_elements = 400);

/// For a function of its arguments alone.
template <class Function, std::same_as<Doubles>... Inputs>
void check_gradient(const std::string& name, Function function, const Inputs&... values) {
  const std::tuple inputs{values.with_gradient()...};
  const auto listed = [](const auto&... each) { return std::vector<AnyTensor>{each...}; };
  check_against_differences(name, [&] { return std::apply(function, inputs); }, std::apply(listed, inputs));
}

/// For a function that also uses the weights of `module`.
template <class Function>
void check_gradient(const std::string& name, const Module& module, Function function, const Doubles& value,
                    Index max_elements = 400) {
  const Doubles x = value.with_gradient();
  std::vector<AnyTensor> inputs{x};
  for (const Parameter& weight : module.parameters()) inputs.push_back(weight.value);
  check_against_differences(name, [&] { return function(x); }, inputs, max_elements);
}

}  // namespace graphdepth::testing

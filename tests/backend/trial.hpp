#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <vector>

#include "backend/devices.hpp"
#include "backend/stage.hpp"
#include "graphdepth/core/random.hpp"

namespace graphdepth::testing {

/// One floating type, the devices that compute in it, and seeded inputs. A reference is worked out once per trial.
struct Trial {
  DType type;
  std::vector<TestDevice> devices{};
  Random random{};

  /// Numbers that `element` holds exactly.
  Array uniform(DType element, const Shape& shape, double low = -1, double high = 1);
  Array uniform(const Shape& shape, double low = -1, double high = 1) { return uniform(type, shape, low, high); }
  /// Each element is one of `choices`.
  Array among(const Shape& shape, const std::vector<double>& choices);

  Index between(Index low, Index high) { return low + random.below(high - low + 1); }
  bool coin() { return random.below(2) == 1; }
  Index one_of(std::initializer_list<Index> choices) { return choices.begin()[random.below(std::ssize(choices))]; }
  /// Counts below, at and beyond every vector width.
  Index channels() { return one_of({1, 3, 8, 17, 32, 160}); }

  /// Checks `calls` on every device: with aligned operands, again for the same bits, and at odd offsets.
  void check(const std::string& description, const std::function<void(Stage&)>& calls) const;
};

/// One for each type that a device under test computes in.
std::vector<Trial> trials();

}  // namespace graphdepth::testing

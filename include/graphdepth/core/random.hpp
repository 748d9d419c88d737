#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

#include "graphdepth/core/config.hpp"

namespace graphdepth {

/// Seeded random numbers (SplitMix64). Unlike the standard distributions they are the same with every library.
class Random {
 public:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;  ///< Of the state, with each draw.

  GRAPHDEPTH_HOST_DEVICE explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  /// An independent generator for item `key`. It leaves this one as it is, so work can be done in any order.
  Random fork(std::uint64_t key) const { return Random(Random(state_ ^ Random(key).bits()).bits()); }

  GRAPHDEPTH_HOST_DEVICE std::uint64_t bits() {
    std::uint64_t mixed = state_ += increment;
    mix(mixed);
    return mixed ^ mixed >> 31;
  }

  /// Gives a state, or a SIMD vector of them, the top 31 bits of its draw.
  template <class State>
  [[gnu::always_inline]] GRAPHDEPTH_HOST_DEVICE static void mix(State& state) {
    state = (state ^ state >> 30) * 0xbf58476d1ce4e5b9;
    state = (state ^ state >> 27) * 0x94d049bb133111eb;
  }

  std::uint64_t state() const { return state_; }
  void discard(Index draws) { state_ += static_cast<std::uint64_t>(draws) * increment; }

  /// In [low, high).
  double uniform(double low = 0, double high = 1) {
    return low + (high - low) * (static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53);
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(uniform(0, 2 * std::numbers::pi));
  }

  /// From 0 to count - 1.
  Index below(Index count) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(count)); }

 private:
  std::uint64_t state_;
};

}  // namespace graphdepth

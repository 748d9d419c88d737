// Dropout and normal numbers. SplitMix64's state is a counter, so every lane and thread can start where it likes.

using States = std::uint64_t __attribute__((vector_size(sizeof(Value))));

template <std::uint64_t step, std::size_t... lane>
GRAPHDEPTH_ELEMENT States top_bits(std::uint64_t state, std::index_sequence<lane...> /*lanes*/) {
  States states = States{(lane * step + 1) * Random::increment...} + state;
  Random::mix(states);
  return states >> 33;
}

/// The top 31 bits of the draws `first`, `first + step` and so on, counted from 0, of a `Random` with `state`.
template <std::uint64_t step>
GRAPHDEPTH_ELEMENT Mask draws_at(std::uint64_t state, Index first) {
  constexpr std::make_index_sequence<sizeof(States) / 8> states;
  state += std::uint64_t(first) * Random::increment;
  if constexpr (sizeof(Real) == 8) return Mask(top_bits<step>(state, states));
  // A state is as wide as two lanes, so the even and the odd ones are drawn apart.
  return Mask(top_bits<2 * step>(state, states) | top_bits<2 * step>(state + step * Random::increment, states) << 32);
}

inline void compute(Target /*tag*/, const op::DropoutMask& call) {
  const std::uint64_t state = *call.state.data<std::uint64_t>();
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  const auto kept_from = std::int32_t(std::ceil(float(call.probability) * 0x1p24F));
  const Real scale = 1 / (1 - Real(call.probability));
  const auto drop = [=](Index begin, Index end) {
    for (Index at = begin; at < end; at += lanes) {
      Value v = x != nullptr ? load(x + at, end - at) : splat(1);
      // Zeros need no draws, and bag-of-words features are mostly zeros.
      if (lanes_at_most(abs(v), Value{}) != (1U << lanes) - 1)
        v *= draws_at<1>(state, at) >> 7 < kept_from ? Value{} : splat(scale);
      store(y + at, v, end - at);
    }
  };
  parallel_for(call.y.size(), 4, drop, cache_line);
  *call.state.data<std::uint64_t>() += std::uint64_t(call.y.size()) * Random::increment;
}

inline void compute(Target /*tag*/, const op::RandomNormal& call) {
  const auto draw = [seed = *call.seed.data<std::uint64_t>(), y = call.y.data<Real>()](Index begin, Index end) {
    for (Index at = begin; at < end; at += lanes) {
      const Mask first = draws_at<2>(seed, 2 * at);
      const Mask second = draws_at<2>(seed, 2 * at + 1);
      const Value complement = __builtin_convertvector(INT32_MAX - first, Value) + 1;
      store(y + at, box_muller(complement * 0x1p-31F, __builtin_convertvector(second, Value) * 0x1p-31F), end - at);
    }
  };
  parallel_for(call.y.size(), 16, draw, cache_line);
}

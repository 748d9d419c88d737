// Element-wise functions over strided operands.

inline constexpr Index map_block = 256;

/// An operand as whole vectors: where the first is, and how far on each next one.
struct Vectors {
  const Real* data;
  Index step;

  /// Copies to `spare` what cannot be read in place.
  [[gnu::noinline]] static Vectors of(const Real* from, Index stride, Index count, Real* spare) {
    if (stride == 1 && count % lanes == 0) return {from, lanes};
    store(spare + (stride == 0 ? 0 : (count - 1) / lanes * lanes), splat(*from));
    if (stride == 0) return {spare, 0};
    for (Index i = 0; i < count; ++i) spare[i] = from[i * stride];
    return {spare, lanes};
  }
};

[[gnu::noinline]] inline void map_vectors(Function function, Vectors a, Vectors b, Vectors c, Real p, Real q, Real* y,
                                          Index count) {
  for (const Real* const end = y + count; y < end; y += lanes, a.data += a.step, b.data += b.step, c.data += c.step) {
    store(y, apply(function, load(a.data), load(b.data), load(c.data), p, q));
  }
}

inline void compute(Target /*tag*/, const op::Map& call) {
  const StridedWalk walk({&call.y, &call.a, &call.b, &call.c});
  const std::array<const Real*, 3> inputs{call.a.data<Real>(), call.b.data<Real>(), call.c.data<Real>()};
  Real* const y = call.y.data<Real>();
  const StridedWalk::Offsets step = walk.strides();
  const bool in_place = std::all_of(step.begin(), step.end(), [](Index stride) { return stride == 0 || stride == 1; });
  walk.for_each_run([&](StridedWalk::Offsets at, Index length) {
    Real spare[4][map_block];
    for (Index done = 0, count = 0; done < length; done += count) {
      count = length - done < lanes ? length - done
              : in_place            ? (length - done) / lanes * lanes
                                    : std::min(map_block, length - done);
      Vectors operands[3];
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        operands[i] = inputs[i] != nullptr
                          ? Vectors::of(inputs[i] + at[i + 1] + done * step[i + 1], step[i + 1], count, spare[i + 1])
                          : Vectors{spare[0], 0};
      }
      Real* const to = y + at[0] + done * step[0];
      const bool direct = step[0] == 1 && count % lanes == 0;
      map_vectors(call.function, operands[0], operands[1], operands[2], Real(call.p), Real(call.q),
                  direct ? to : spare[0], count);
      for (Index i = 0; i < count && !direct; ++i) to[i * step[0]] = spare[0][i];
    }
  });
}

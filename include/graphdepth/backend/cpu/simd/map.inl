// Element-wise functions over strided operands.

[[gnu::noinline]] inline Value gather(const Real* from, Index stride, Index count) {
  Value v{};
  for (Index lane = 0; lane < std::min(lanes, count); ++lane) v[lane] = from[lane * stride];
  return v;
}

[[gnu::noinline]] inline void scatter(Real* to, Index stride, Value v, Index count) {
  for (Index lane = 0; lane < std::min(lanes, count); ++lane) to[lane * stride] = v[lane];
}

GRAPHDEPTH_ELEMENT Value load_strided(const Real* from, Index stride, Index count) {
  return stride == 1 ? load(from, count) : stride == 0 ? splat(*from) : gather(from, stride, count);
}

inline void compute(Target /*tag*/, const op::Map& call) {
  const StridedWalk walk({&call.y, &call.a, &call.b, &call.c});
  static constexpr Real absent = 0;
  const Real* const a = call.a ? call.a.data<Real>() : &absent;
  const Real* const b = call.b ? call.b.data<Real>() : &absent;
  const Real* const c = call.c ? call.c.data<Real>() : &absent;
  Real* const y = call.y.data<Real>();
  const auto p = Real(call.p);
  const auto q = Real(call.q);
  walk.for_each_run([=, step = walk.strides(), function = call.function](StridedWalk::Offsets at, Index length) {
    for (Index i = 0; i < length; i += lanes) {
      const Index rest = length - i;
      const Value result = apply(function, load_strided(a + at[1] + i * step[1], step[1], rest),
                                 load_strided(b + at[2] + i * step[2], step[2], rest),
                                 load_strided(c + at[3] + i * step[3], step[3], rest), p, q);
      step[0] == 1 ? store(y + at[0] + i, result, rest) : scatter(y + at[0] + i * step[0], step[0], result, rest);
    }
  });
}

// Element-wise functions over strided operands.

/// Rows of an operand as whole vectors.
struct MapOperand {
  const Real* data;
  Index step, row_step;
};

/// Rows of whole vectors, and what to compute on them.
struct MapBlock {
  Function function;
  Real p, q;
  Real* y;
  Index y_row_step, rows, length;
  MapOperand a, b, c;

  GRAPHDEPTH_ELEMENT void run_as(Function known) const {
    const MapBlock job = *this;
    for (Index row = 0; row < job.rows; ++row) {
      const Real* first = job.a.data + row * job.a.row_step;
      const Real* second = job.b.data + row * job.b.row_step;
      const Real* third = job.c.data + row * job.c.row_step;
      Real* const to = job.y + row * job.y_row_step;
      for (Index i = 0; i < job.length; i += lanes, first += job.a.step, second += job.b.step, third += job.c.step) {
        store(to + i, apply(known, load(first), load(second), load(third), job.p, job.q));
      }
    }
  }

  /// The cheapest functions get loops of their own, where choosing for each vector would be most of the work.
  [[gnu::noinline]] void run() const {
    switch (function) {
      case Function::affine: return run_as(Function::affine);
      case Function::abs: return run_as(Function::abs);
      case Function::relu: return run_as(Function::relu);
      case Function::add: return run_as(Function::add);
      case Function::subtract: return run_as(Function::subtract);
      case Function::multiply: return run_as(Function::multiply);
      case Function::divide: return run_as(Function::divide);
      case Function::maximum: return run_as(Function::maximum);
      default: return run_as(function);
    }
  }
};

inline void compute(Target /*tag*/, const op::Map& call) {
  constexpr Index piece = 256;
  const StridedWalk walk({&call.y, &call.a, &call.b, &call.c});
  const std::array<const Real*, 3> inputs{call.a.data<Real>(), call.b.data<Real>(), call.c.data<Real>()};
  Real* const y = call.y.data<Real>();
  const StridedWalk::Offsets step = walk.strides();
  const StridedWalk::Offsets row_step = walk.row_strides();
  // An input that is constant along a row is read from one spare vector, which serves only rows that agree.
  bool packed = step[0] == 1;
  bool rows_together = true;
  for (std::size_t i = 1; i < step.size(); ++i) {
    packed = packed && (step[i] == 0 || step[i] == 1);
    rows_together = rows_together && (step[i] == 1 || row_step[i] == 0);
  }

  const auto run_piece = [&](const StridedWalk::Offsets& at, Index row, Index rows, Index start, Index count) {
    Real spare[4][piece];
    const bool direct = packed && count % lanes == 0;
    MapOperand operands[3];
    for (std::size_t i = 1; i < step.size(); ++i) {
      const Real* const from = inputs[i - 1] + at[i] + row * row_step[i] + start * step[i];
      const bool in_place = direct && step[i] == 1;
      operands[i - 1] =
          in_place ? MapOperand{from, lanes, row_step[i]} : MapOperand{spare[i], step[i] != 0 ? lanes : 0, 0};
      if (in_place) continue;
      store(spare[i] + (step[i] != 0 ? (count - 1) / lanes * lanes : 0), splat(from != nullptr ? *from : 0));
      for (Index k = 0; k < count && step[i] != 0; ++k) spare[i][k] = from[k * step[i]];
    }
    Real* const to = y + at[0] + row * row_step[0] + start * step[0];
    MapBlock{call.function, Real(call.p), Real(call.q), direct ? to : spare[0], row_step[0], rows, count,
             operands[0],   operands[1],  operands[2]}
        .run();
    for (Index k = 0; k < count && !direct; ++k) to[k * step[0]] = spare[0][k];
  };
  walk.for_each_block([&](const StridedWalk::Offsets& at, Index length, Index rows) {
    const Index whole = packed ? length / lanes * lanes : 0;
    const Index together = rows_together ? rows : 1;
    for (Index row = 0; row < rows && whole > 0; row += together) run_piece(at, row, together, 0, whole);
    for (Index row = 0; row < rows; ++row) {
      for (Index start = whole; start < length; start += piece)
        run_piece(at, row, 1, start, std::min(piece, length - start));
    }
  });
}

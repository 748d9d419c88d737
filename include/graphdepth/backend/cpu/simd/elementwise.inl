// Element-wise functions over strided operands.

/// An operand's rows, with the distances between its vectors and between them.
struct MapOperand {
  const Real* data;
  Index step, row_step;
};

/// Rows, and what to compute on them.
struct MapBlock {
  ElementwiseOp function;
  Real p, q;
  Real* y;
  Index y_row_step, rows, length;
  MapOperand a, b, c;

  GRAPHDEPTH_ELEMENT void run_as(ElementwiseOp known) const {
    const MapBlock job = *this;
    for (Index row = 0; row < job.rows; ++row) {
      const Real* first = job.a.data + row * job.a.row_step;
      const Real* second = job.b.data + row * job.b.row_step;
      const Real* third = job.c.data + row * job.c.row_step;
      Real* const to = job.y + row * job.y_row_step;
      for (Index i = 0; i < job.length; i += lanes, first += job.a.step, second += job.b.step, third += job.c.step) {
        const Index n = job.length - i;
        store(to + i, apply(known, load(first, n), load(second, n), load(third, n), job.p, job.q), n);
      }
    }
  }

  /// The commonest functions get loops of their own, which choose nothing and keep their constants in registers.
  [[gnu::noinline]] void run() const {
    switch (function) {
      case ElementwiseOp::affine: return run_as(ElementwiseOp::affine);
      case ElementwiseOp::abs: return run_as(ElementwiseOp::abs);
      case ElementwiseOp::relu: return run_as(ElementwiseOp::relu);
      case ElementwiseOp::sigmoid: return run_as(ElementwiseOp::sigmoid);
      case ElementwiseOp::gelu: return run_as(ElementwiseOp::gelu);
      case ElementwiseOp::add: return run_as(ElementwiseOp::add);
      case ElementwiseOp::subtract: return run_as(ElementwiseOp::subtract);
      case ElementwiseOp::multiply: return run_as(ElementwiseOp::multiply);
      case ElementwiseOp::divide: return run_as(ElementwiseOp::divide);
      case ElementwiseOp::maximum: return run_as(ElementwiseOp::maximum);
      case ElementwiseOp::sigmoid_gradient: return run_as(ElementwiseOp::sigmoid_gradient);
      case ElementwiseOp::leaky_relu: return run_as(ElementwiseOp::leaky_relu);
      case ElementwiseOp::leaky_relu_gradient: return run_as(ElementwiseOp::leaky_relu_gradient);
      default: return run_as(function);
    }
  }
};

template <std::size_t... lane>
GRAPHDEPTH_ELEMENT Value reversed(Value v, std::index_sequence<lane...> /*lanes*/) {
  return __builtin_shufflevector(v, v, (lanes - 1 - lane)...);
}

/// A `Copy` that reverses rows of a vector or more. False, with nothing done, for any other.
inline bool try_flip(Target /*tag*/, const op::Copy& call) {
  if (call.x.rank() == 0 || call.x.strides()[call.x.rank() - 1] != -1 || call.y.strides()[call.x.rank() - 1] != 1 ||
      call.x.dim(-1) < lanes || call.x.dtype() != dtype_of<Real> || call.y.dtype() != dtype_of<Real>)
    return false;
  const StridedWalk walk({&call.y, &call.x});
  walk.for_each_block(
      [&, x = call.x.data<Real>(), y = call.y.data<Real>()](const StridedWalk::Offsets& at, Index length, Index rows) {
        for (Index row = 0; row < rows; ++row) {
          Real* const to = y + at[0] + row * walk.row_strides()[0];
          const Real* const from = x + at[1] + row * walk.row_strides()[1];
          Index i = 0;
          for (; i + lanes <= length; i += lanes)
            store(to + i, reversed(load(from - i - lanes + 1), std::make_index_sequence<lanes>{}));
          for (; i < length; ++i) to[i] = from[-i];
        }
      });
  return true;
}

inline void compute(Target /*tag*/, const op::Elementwise& call) {
  constexpr Index piece = 256;
  const StridedWalk walk({&call.y, &call.a, &call.b, &call.c});
  const std::array<const Real*, 3> inputs{call.a.data<Real>(), call.b.data<Real>(), call.c.data<Real>()};
  Real* const y = call.y.data<Real>();
  const StridedWalk::Offsets step = walk.strides();
  const StridedWalk::Offsets row_step = walk.row_strides();
  // An input that is constant along a row is read from a spare vector for each row, and one with gaps from a copy.
  bool packed = step[0] == 1;
  Index max_rows = std::numeric_limits<int>::max();
  for (std::size_t i = 1; i < step.size(); ++i) {
    packed = packed && (step[i] == 0 || step[i] == 1);
    if (step[i] == 0 && row_step[i] != 0) max_rows = piece / lanes;
  }

  const auto run_piece = [&](const StridedWalk::Offsets& at, Index row, Index rows, Index start, Index count) {
    Real spare[4][piece];
    MapOperand operands[3];
    for (std::size_t i = 1; i < step.size(); ++i) {
      const Real* const from = inputs[i - 1] + at[i] + row * row_step[i] + start * step[i];
      if (step[i] == 0) {
        for (Index k = 0; k < (row_step[i] != 0 ? rows : 1); ++k)
          store(spare[i] + k * lanes, splat(from != nullptr ? from[k * row_step[i]] : 0));
        operands[i - 1] = {spare[i], 0, row_step[i] != 0 ? lanes : 0};
      } else {
        for (Index k = 0; k < count && step[i] != 1; ++k) spare[i][k] = from[k * step[i]];
        operands[i - 1] = {step[i] == 1 ? from : spare[i], lanes, row_step[i]};
      }
    }
    Real* const to = y + at[0] + row * row_step[0] + start * step[0];
    MapBlock{call.function, Real(call.p), Real(call.q), step[0] == 1 ? to : spare[0], row_step[0], rows, count,
             operands[0],   operands[1],  operands[2]}
        .run();
    for (Index k = 0; k < count && step[0] != 1; ++k) to[k * step[0]] = spare[0][k];
  };
  walk.for_each_block([&](const StridedWalk::Offsets& at, Index length, Index rows) {
    const Index height = packed ? max_rows : 1;
    const Index width = packed ? length : piece;
    for (Index row = 0; row < rows; row += height) {
      for (Index start = 0; start < length; start += width)
        run_piece(at, row, std::min(height, rows - row), start, std::min(width, length - start));
    }
  });
}

// Products with too few rows to repay packing their right operand.

inline constexpr Index max_small_matrix = 512;

inline bool is_small_product(const op::Matmul& call) {
  const Index k_size = call.a.dim(2);
  const Index columns = round_up(call.y.dim(2), lanes);
  return k_size * columns <= max_small_matrix && call.y.dim(1) * (k_size + 4) * columns <= 512 * lanes;
}

[[gnu::noinline]] inline void multiply_small_matrices(const op::Matmul& call) {
  const Index rows = call.y.dim(1);
  const Index columns = call.y.dim(2);
  const Index k_size = call.a.dim(2);
  const Index width = round_up(columns, lanes);
  const Index* const a = call.a.strides().begin();
  const Index* const b = call.b.strides().begin();
  const bool by_rows = columns == 1 || b[2] == 1;
  const auto multiply = [=, all_a = call.a.data<Real>(), all_b = call.b.data<Real>(), y = call.y.data<Real>()](
                            Index begin, Index end) {
    const Index a_row = a[1];
    const Index a_step = a[2];
    const Index b_step = by_rows ? b[1] : width;
    Real transposed[max_small_matrix];
    Real* to = y + begin * rows * columns;
    const Real* const limit = y + end * rows * columns;
    for (Index i = begin; i < end; ++i) {
      const Real* right = all_b + i * b[0];
      if (!by_rows) {
        for (Index c = 0; c < columns; ++c) {
          for (Index k = 0; k < k_size; ++k) transposed[k * width + c] = right[c * b[2] + k];
        }
        right = transposed;
      }
      for (Index row = 0; row < rows; ++row, to += columns) {
        const Real* const left = all_a + i * a[0] + row * a_row;
        for (Index c = 0; c < columns; c += lanes) {
          Value sum{};
          for (Index k = 0; k < k_size; ++k) sum += left[k * a_step] * load(right + k * b_step + c, columns - c);
          store(to + c, sum, limit - to - c);  // a whole vector where later rows will overwrite the excess
        }
      }
    }
  };
  parallel_for(call.y.dim(0), rows * width * (k_size / 4 + 1), multiply);
}

inline constexpr Index max_dotted_rows = 4;

/// A 1x1 convolution, or a linear layer, that reads each weight where it is.
[[gnu::noinline]] inline void convolve_by_dot_products(const op::Conv2d& call) {
  constexpr Index block = 4;  // outputs that share a load of x
  const Index rows = call.y.rows();
  const Index k_size = call.x.dim(3);
  const auto to = Epilogue<Real>::of(call);
  const auto dot = [=, x = call.x.data<Real>(), weight = call.weight.data<Real>()](Index begin, Index end) {
    for (Index first = begin; first < end; first += block) {
      const Real* filters[block];
      for (Index i = 0; i < block; ++i) filters[i] = weight + std::min(first + i, end - 1) * k_size;
      for (Index row = 0; row < rows; ++row) {
        Value sums[block] = {};
        const auto add = [&](Index k, Index n) {
          const Value input = load(x + row * k_size + k, n);
          GRAPHDEPTH_UNROLL
          for (Index i = 0; i < block; ++i) sums[i] += input * load(filters[i] + k, n);
        };
        Index k = 0;
        for (; k + lanes <= k_size; k += lanes) add(k, lanes);
        if (k < k_size) add(k, k_size - k);
        GRAPHDEPTH_UNROLL
        for (Index i = 0; i < block; ++i) {
          if (first + i >= end) break;
          const Index at = row * to.columns + first + i;
          const Real sum = across_lanes(Reduction::sum, sums[i]) + (to.bias != nullptr ? to.bias[first + i] : 0) +
                           (to.addend != nullptr ? to.addend[at] : 0);
          to.y[at] = to.relu && sum < 0 ? 0 : sum;
        }
      }
    }
  };
  parallel_for(to.columns, rows * k_size / 2 + 1, dot, cache_line);
}

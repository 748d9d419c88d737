// Reductions over the rows of a sparse matrix. They gather, so no tensor grows with the edges.

/// A large graph's entries index rows anywhere in memory, so a later entry's row is prefetched as each one is used.
struct Prefetcher {
  const std::int32_t* indices;
  Index entries;
  const Real* rows;
  Index channels;

  /// Nothing is prefetched if the rows fit the caches.
  [[gnu::noinline]] static Prefetcher into(const View& rows, const View& indices, Index channels) {
    const bool large = indices && rows && rows.size() > (1 << 19);
    return {indices.data<std::int32_t>(), large ? indices.size() : 0, rows.data<Real>(), channels};
  }

  [[gnu::always_inline]] void from(Index entry) const {
    constexpr Index distance = 24;
    if (entry + distance >= entries) return;
    for (Index i = 0; i < channels; i += cache_line)
      __builtin_prefetch(rows + indices[entry + distance] * channels + i);
  }
};

/// A float32 sum of more terms than this drifts: by 2% over two million equal ones.
inline constexpr Index max_plain_sum = 256;

/// The sum of `terms(entry)` from `first` to before `last`: pairwise in short runs, whose sums are added in double.
template <class Terms>
[[gnu::noinline]] Value long_sum(Index first, Index last, const Terms& given) {
  using Doubles = double __attribute__((vector_size(lanes * sizeof(double))));
  constexpr Index run = 8;
  const Terms terms = given;  // a copy stays in registers
  Doubles total{};
  for (; first + run <= last; first += run) {
    Value sums[run];
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < run; ++i) sums[i] = terms(first + i);
    const Value sum = ((sums[0] + sums[1]) + (sums[2] + sums[3])) + ((sums[4] + sums[5]) + (sums[6] + sums[7]));
    total += __builtin_convertvector(sum, Doubles);
  }
  for (; first < last; ++first) total += __builtin_convertvector(terms(first), Doubles);
  return __builtin_convertvector(total, Value);
}

inline Index cost_of_row(const op::Csr& matrix, Index rows, Index channels) {
  return (matrix.entries / rows + 1) * std::max(channels, lanes);
}

/// The terms of `op::Aggregate` for one row and head: `count` channels from `x` on.
struct Messages {
  kernels::Csr matrix;
  const Real *x, *weights;
  const std::int32_t* column_offsets;
  Index channels, heads;
  Real scale;
  Index count;

  GRAPHDEPTH_ELEMENT Real weight(Index at, Index column) const {
    const Real given = weights != nullptr ? scale * weights[matrix.entry_id(at) * heads] : scale;
    return column_offsets != nullptr ? given / Real(column_offsets[column + 1] - column_offsets[column]) : given;
  }

  GRAPHDEPTH_ELEMENT Value operator()(Index at) const {
    const Index column = matrix.column(at);
    return weight(at, column) * load(x + column * channels, count);
  }

  GRAPHDEPTH_ELEMENT Value reduce(Reduction reduction, Index first, Index last) const {
    Value total{};
    if (reduction != Reduction::sum) {
      for (Index at = first; at < last; ++at) {
        const Value term = load(x + matrix.column(at) * channels, count);
        total = at == first ? term : combine(reduction, total, term);
      }
    } else if (last - first > max_plain_sum) {
      const Messages copy = *this;  // so that this one stays in registers
      total = long_sum(first, last, copy);
    } else {
      for (Index at = first; at < last; ++at) total += (*this)(at);
    }
    return total;
  }

  /// The sums of several whole vectors, which run side by side.
  template <Index vectors>
  GRAPHDEPTH_ELEMENT void write_sums(Real* to, Index first, Index last) const {
    Value sums[vectors] = {};
    for (Index at = first; at < last; ++at) {
      const Index column = matrix.column(at);
      const Real factor = weight(at, column);
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < vectors; ++i) sums[i] += factor * load(x + column * channels + i * lanes);
    }
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < vectors; ++i) store(to + i * lanes, sums[i]);
  }
};

inline void compute(Target /*tag*/, const op::Aggregate& call) {
  const kernels::Csr matrix(call.matrix);
  const Reduction reduction = call.reduction;
  const bool mean = call.mean;
  const Index rows = call.y.dim(0);
  const Index heads = call.y.dim(1);
  const Index width = call.x.dim(2);
  const Index channels = heads * width;
  const Index y_stride = heads * call.y.dim(2);
  const Real* const x = call.x.data<Real>();
  const Real* const weights = call.weights.data<Real>();
  const auto* const column_offsets = call.column_offsets.data<std::int32_t>();
  Real* const y = call.y.data<Real>();
  const auto terms = Prefetcher::into(call.x, call.matrix.columns, channels);
  const auto factors = Prefetcher::into(call.weights, call.matrix.entry_ids, heads);
  // Masked stores are slow, so a short one spills over its task's later results, which then replace it.
  if (matrix.offsets == nullptr && weights == nullptr && column_offsets == nullptr && !call.append_self) {
    return parallel_for(rows, std::max(channels, lanes), [=](Index begin, Index end) {
      for (Index row = begin; row < end; ++row) {
        terms.from(row);
        const Real* const from = x + matrix.column(row) * channels;
        for (Index i = 0; i < channels; i += lanes)
          store(y + row * channels + i, load(from + i, channels - i), (end - row) * channels - i);
      }
    });
  }
  parallel_for(rows, cost_of_row(call.matrix, rows, channels), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index first = matrix.begin(row);
      const Index last = matrix.begin(row + 1);
      const bool is_short = last - first <= max_plain_sum;
      for (Index at = first; at < last && is_short && terms.entries + factors.entries > 0; ++at) {
        terms.from(at);
        factors.from(at);
      }
      const Real scale = mean && last > first ? 1 / Real(last - first) : 1;
      for (Index head = 0; head < heads; ++head) {
        for (Index i = head * width, left = width; left > 0;) {
          const Messages messages{matrix,         x + i,    weights != nullptr ? weights + head : nullptr,
                                  column_offsets, channels, heads,
                                  scale,          left};
          constexpr Index vectors = 4;
          const bool is_wide = left >= vectors * lanes && is_short && reduction == Reduction::sum;
          if (is_wide) {
            messages.write_sums<vectors>(y + row * y_stride + i, first, last);
          } else {
            store(y + row * y_stride + i, messages.reduce(reduction, first, last), (end - row) * y_stride - i);
          }
          i += is_wide ? vectors * lanes : lanes;
          left -= is_wide ? vectors * lanes : lanes;
        }
      }
      if (y_stride > channels) copy_row(y + row * y_stride + channels, x + row * channels, channels);
    }
  });
}

inline void compute(Target /*tag*/, const op::Sddmm& call) {
  const kernels::Csr matrix(call.matrix);
  const Index heads = call.a.dim(1);
  const Index width = call.a.dim(2);
  const Real* const a = call.a.data<Real>();
  const Real* const b = call.b.data<Real>();
  Real* const y = call.y.data<Real>();
  const auto prefetch = Prefetcher::into(call.b, call.matrix.columns, heads * width);
  parallel_for(call.a.dim(0), cost_of_row(call.matrix, call.a.dim(0), heads * width), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        prefetch.from(at);
        for (Index head = 0; head < heads; ++head) {
          const Real* const left = a + (row * heads + head) * width;
          const Real* const right = b + (matrix.column(at) * heads + head) * width;
          Value products{};
          for (Index i = 0; i < width; i += lanes) products += load(left + i, width - i) * load(right + i, width - i);
          y[matrix.entry_id(at) * heads + head] = across_lanes(Reduction::sum, products);
        }
      }
    }
  });
}

/// The terms of `op::AggregateTies` for one row and one vector of channels.
struct TiedRows {
  Value wanted;
  const Real *other, *x;
  kernels::Csr matrix;
  Index stride, count;

  GRAPHDEPTH_ELEMENT Value operator()(Index entry) const {
    const Index from = matrix.column(entry) * stride;
    const Value term = x != nullptr ? load(x + from, count) : splat(1);
    return load(other + from, count) == wanted ? term : Value{};
  }
};

inline void compute(Target /*tag*/, const op::AggregateTies& call) {
  const kernels::Csr matrix(call.matrix);
  const Index channels = call.y.dim(1);
  const Real* const own = call.own.data<Real>();
  const Real* const other = call.other.data<Real>();
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  parallel_for(call.y.dim(0), cost_of_row(call.matrix, call.y.dim(0), channels), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index i = 0, left = channels; left > 0; i += lanes, left -= lanes) {
        const TiedRows terms{
            load(own + row * channels + i, left), other + i, x != nullptr ? x + i : nullptr, matrix, channels, left};
        const Index first = matrix.begin(row);
        const Index last = matrix.begin(row + 1);
        Value total{};
        if (last - first > max_plain_sum) {
          total = long_sum(first, last, terms);
        } else {
          for (Index at = first; at < last; ++at) total += terms(at);
        }
        store(y + row * channels + i, total, left);
      }
    }
  });
}

// Means over a node's neighbours, and their gradient. Both gather, so no tensor grows with the edges.

/// A large graph's entries index rows anywhere in memory, so a later entry's row is prefetched as each one is used.
struct Prefetcher {
  const std::int32_t* indices;
  Index entries;
  const Real* rows;
  Index stride, channels;

  /// Nothing is prefetched if the rows fit the caches.
  static Prefetcher into(const View& rows, const View& indices, Index stride, Index channels) {
    const bool large = indices && rows && rows.size() > (1 << 19);
    return {indices.data<std::int32_t>(), large ? indices.size() : 0, rows.data<Real>(), stride, channels};
  }

  /// Nothing is prefetched for a grid, or for a graph that a batch shares.
  static Prefetcher into(const View& rows, const op::Adjacency& graph, Index channels) {
    return into(rows, rows.rows() == graph.nodes() ? graph.neighbours : View(), rows.dim(-1), channels);
  }

  [[gnu::always_inline]] void from(Index entry) const {
    constexpr Index distance = 24;
    if (entry + distance >= entries) return;
    for (Index i = 0; i < channels; i += cache_line) __builtin_prefetch(rows + indices[entry + distance] * stride + i);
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

/// The terms of a gather: `count` channels of the row that an entry names, times a weight if there are any.
struct ScaledRows {
  const Real* x;
  const std::int32_t* rows;
  Index stride, count;
  const Real* weights;
  const std::int32_t* weight_rows = nullptr;  ///< Null if all entries have the first weight.
  Index weight_stride = 0;
  Prefetcher prefetch{};

  GRAPHDEPTH_ELEMENT Value operator()(Index entry) const {
    prefetch.from(entry);
    const Value term = load(x + rows[entry] * stride, count);
    if (weights == nullptr) return term;
    return term * weights[weight_rows != nullptr ? weight_rows[entry] * weight_stride : 0];
  }
};

/// The mean of a node's neighbours in the first `count` channels of `x`, which fit that many vectors. Their sums stay
/// in registers, and run side by side.
template <Index vectors>
GRAPHDEPTH_ELEMENT void write_mean(Real* to, const Real* x, Index channels, const kernels::Neighbours& graph,
                                   Index node, Index count) {
  const Real weight = 1 / Real(std::max<Index>(1, graph.degree(node)));
  Value sums[vectors] = {};
  graph.for_each(node, [&](Index neighbour) {
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < vectors; ++i)
      sums[i] += weight * load(x + neighbour * channels + i * lanes, count - i * lanes);
  });
  GRAPHDEPTH_UNROLL
  for (Index i = 0; i < vectors; ++i) store(to + i * lanes, sums[i], count - i * lanes);
}

inline void compute(Target /*tag*/, const op::NeighbourMean& call) {
  const kernels::Neighbours graph = kernels::neighbours_of(call.graph);
  const Index nodes = call.graph.nodes();
  const Index channels = call.x.dim(-1);
  const Index stride = call.y.dim(-1);
  const Real* const x = call.x.data<Real>();
  Real* const y = call.y.data<Real>();
  const auto prefetch = Prefetcher::into(call.x, call.graph, channels);
  parallel_for(call.x.rows(), 8 * channels, [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index node = row % nodes;
      const Real* copy = x + (row - node) * channels;
      Real* to = y + row * stride;
      if (prefetch.entries > 0)
        for (Index entry = graph.offsets[node]; entry < graph.offsets[node + 1]; ++entry) prefetch.from(entry);
      constexpr Index run = 4 * lanes;
      Index c = 0;
      if (const Index degree = graph.topology == Topology::lists ? graph.degree(node) : 0; degree > max_plain_sum) {
        for (const Real weight = 1 / Real(degree); c < channels; c += lanes) {
          const ScaledRows terms{copy + c, graph.lists, channels, channels - c, &weight};
          store(to + c, long_sum(graph.offsets[node], graph.offsets[node + 1], terms), channels - c);
        }
      }
      for (; c + run <= channels; c += run) write_mean<4>(to + c, copy + c, channels, graph, node, run);
      for (; c < channels; c += lanes) write_mean<1>(to + c, copy + c, channels, graph, node, channels - c);
      if (stride > channels) copy_row(to + channels, x + row * channels, channels);
    }
  });
}

inline void compute(Target /*tag*/, const op::NeighbourMeanGradient& call) {
  const kernels::Neighbours graph = kernels::neighbours_of(call.graph);
  const kernels::Neighbours reversed = kernels::neighbours_of(call.reversed);
  const Index nodes = call.graph.nodes();
  const Index channels = call.dx.dim(-1);
  const Index stride = call.dy.dim(-1);
  const Real* const dy = call.dy.data<Real>();
  Real* const dx = call.dx.data<Real>();
  const Buffer<Real> weights(nodes);
  for (Index node = 0; node < nodes; ++node) weights[node] = 1 / Real(std::max<Index>(1, graph.degree(node)));
  const auto prefetch = Prefetcher::into(call.dy, call.reversed, channels);
  parallel_for(call.dx.rows(), 8 * channels, [=, weight = weights.data()](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index node = row % nodes;
      const Real* copy = dy + (row - node) * stride;
      Real* to = dx + row * channels;
      if (stride > channels) {
        copy_row(to, dy + row * stride + channels, channels);
      } else {
        std::fill_n(to, channels, Real{0});
      }
      if (reversed.topology == Topology::lists && reversed.degree(node) > max_plain_sum) {
        for (Index c = 0; c < channels; c += lanes) {
          const ScaledRows terms{copy + c, reversed.lists, stride, channels - c, weight, reversed.lists, 1};
          const Value sum = long_sum(reversed.offsets[node], reversed.offsets[node + 1], terms);
          store(to + c, load(to + c, channels - c) + sum, channels - c);
        }
        continue;
      }
      Index entry = prefetch.entries > 0 ? reversed.offsets[node] : 0;
      reversed.for_each(node, [&](Index reader) {
        prefetch.from(entry++);
        add_row(to, copy + reader * stride, weight[reader], channels);
      });
    }
  });
}

// The same over the rows of any sparse matrix.

inline Index cost_of_row(const op::Csr& matrix, Index channels) {
  return (matrix.columns.size() / matrix.offsets.size() + 1) * std::max(channels, lanes);
}

inline void compute(Target /*tag*/, const op::Aggregate& call) {
  const kernels::Csr matrix(call.matrix);
  const Reduction reduction = call.reduction;
  const Index heads = call.y.dim(1);
  const Index width = call.y.dim(2);
  const Index channels = heads * width;
  const Real* const x = call.x.data<Real>();
  const Real* const weights = call.weights.data<Real>();
  Real* const y = call.y.data<Real>();
  const auto terms = Prefetcher::into(call.x, call.matrix.columns, channels, channels);
  const auto factors = Prefetcher::into(call.weights, call.matrix.entry_ids, heads, heads);
  parallel_for(call.y.dim(0), cost_of_row(call.matrix, channels), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const Index first = matrix.offsets[row];
      const Index last = matrix.offsets[row + 1];
      for (Index head = 0; head < heads; ++head) {
        for (Index i = head * width, left = width; left > 0; i += lanes, left -= lanes) {
          Value total{};
          if (reduction == Reduction::sum && last - first > max_plain_sum) {
            const Real* const own_weights = weights != nullptr ? weights + head : nullptr;
            total = long_sum(first, last,
                             ScaledRows{x + i, matrix.columns, channels, left, own_weights, matrix.entry_ids, heads,
                                        i == 0 ? terms : Prefetcher{}});
          } else {
            for (Index at = first; at < last; ++at) {
              if (i == 0) {
                terms.from(at);
                factors.from(at);
              }
              Value term = load(x + matrix.columns[at] * channels + i, left);
              if (weights != nullptr) term *= weights[matrix.entry_ids[at] * heads + head];
              total = at == first ? term : combine(reduction, total, term);
            }
          }
          // Masked stores are slow, so a short one spills over this task's later results, which then replace it.
          store(y + row * channels + i, total, (end - row) * channels - i);
        }
      }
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
  const auto prefetch = Prefetcher::into(call.b, call.matrix.columns, heads * width, heads * width);
  parallel_for(call.a.dim(0), cost_of_row(call.matrix, heads * width), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
        prefetch.from(at);
        for (Index head = 0; head < heads; ++head) {
          const Real* const left = a + (row * heads + head) * width;
          const Real* const right = b + (matrix.columns[at] * heads + head) * width;
          Value products{};
          for (Index i = 0; i < width; i += lanes) products += load(left + i, width - i) * load(right + i, width - i);
          y[matrix.entry_ids[at] * heads + head] = across_lanes(Reduction::sum, products);
        }
      }
    }
  });
}

/// The terms of `op::AggregateTies` for one row and one vector of channels.
struct TiedRows {
  Value wanted;
  const Real *other, *x;
  const std::int32_t* rows;
  Index stride, count;

  GRAPHDEPTH_ELEMENT Value operator()(Index entry) const {
    const Index from = rows[entry] * stride;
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
  parallel_for(call.y.dim(0), cost_of_row(call.matrix, channels), [=](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      for (Index i = 0, left = channels; left > 0; i += lanes, left -= lanes) {
        const TiedRows terms{load(own + row * channels + i, left),
                             other + i,
                             x != nullptr ? x + i : nullptr,
                             matrix.columns,
                             channels,
                             left};
        const Index first = matrix.offsets[row];
        const Index last = matrix.offsets[row + 1];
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

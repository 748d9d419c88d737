// Attention, a tile of queries at a time. Queries lie along the lanes, so a softmax over the keys never crosses lanes.

/// An operand [batch, tokens, heads * size], whose heads are numbered over the whole batch.
class Heads {
 public:
  [[gnu::noinline]] Heads(const View& x, Index heads)
      : data_(x.data<Real>()), heads_(heads), tokens_(x.dim(1)), size_(x.dim(2) / heads) {}

  Real* at(Index head, Index token) const {
    return data_ + ((head / heads_ * tokens_ + token) * heads_ + head % heads_) * size_;
  }

 private:
  Real* data_;
  Index heads_, tokens_, size_;
};

[[gnu::noinline]] inline void gemm_in_floats(const BlockGemm<>& product) {
  Prefetch nothing{reinterpret_cast<const char*>(product.a)};
  product(nothing);
}

/// One head of one image, in a task's scratch memory.
class AttentionHead {
 public:
  static constexpr Index tile_queries = panel > 48 ? panel : 48;

  /// `spare_tables` are of a tile's size, and `spare_sums` of the keys'.
  AttentionHead(const View& query, const View& key, Index heads, Index spare_tables, Index spare_sums)
      : queries(query.dim(1)),
        keys(key.dim(1)),
        size(query.dim(2) / heads),
        scale(Real(1 / std::sqrt(double(size)))),
        heads_(heads),
        stride_(odd_lines(size)),
        key_rows_(round_up(keys, tile_rows) + 1) {
    const Index transposed_size = round_up(size, lanes) * panel;
    transposed_ = task_scratch<Real>(transposed_size + round_up(tile_queries, tile_rows) * stride_ +
                                     key_rows_ * ((2 + spare_sums) * stride_ + (1 + spare_tables) * tile_queries));
    tile_ = transposed_ + transposed_size;
    rows_ = tile_ + round_up(tile_queries, tile_rows) * stride_;
    tables_ = rows(2 + spare_sums);
  }

  /// [keys, size]: 0 holds the keys and 1 the values.
  Real* rows(Index number) const { return rows_ + number * key_rows_ * stride_; }
  /// [keys, queries of a tile]
  Real* table(Index number) const { return tables_ + number * key_rows_ * tile_queries; }

  Real* at(const View& x, Index head, Index token) const { return Heads(x, heads_).at(head, token); }

  [[gnu::noinline]] void gather(const Real* from, Index count, Real* to) const {
    for (Index i = 0; i < count; ++i) copy_row(to + i * stride_, from + i * heads_ * size, size);
  }
  [[gnu::noinline]] void scatter(const Real* from, Index count, Real* to) const {
    for (Index i = 0; i < count; ++i) copy_row(to + i * heads_ * size, from + i * stride_, size);
  }

  /// table = the dot products of `rows` and `count` tokens.
  [[gnu::noinline]] void dot_products(const Real* rows, const Real* tokens, Index count, Real* table) const {
    for (Index c = 0; c < count; c += panel) {
      const Index columns = std::min(panel, count - c);
      pack_by_columns(tokens + c * heads_ * size, heads_ * size, size, columns, transposed_);
      gemm({rows, stride_, 1, transposed_, panel, table + c, tile_queries, keys, columns, size, false});
    }
  }

  /// Fills table 0 with the weights that `count` queries give the keys, still to be multiplied by `inverse_sums`.
  [[gnu::noinline]] void unnormalized_softmax(const Real* query, Index count, Real* inverse_sums) const {
    dot_products(rows(0), query, count, table(0));
    const Real gain = scale * std::numbers::log2e_v<Real>;
    for (Index c = 0; c < count; c += panel) {
      Real* const first = table(0) + c;
      Real* const end = first + keys * tile_queries;
      Value peaks[panel_vectors];
      Value sums[panel_vectors];
      GRAPHDEPTH_UNROLL
      for (int v = 0; v < panel_vectors; ++v) {
        peaks[v] = load(first + v * lanes);
        sums[v] = Value{};
      }
      for (const Real* row = first; row < end; row += tile_queries) {
        GRAPHDEPTH_UNROLL
        for (int v = 0; v < panel_vectors; ++v) peaks[v] = larger(load(row + v * lanes), peaks[v]);
      }
      for (Real* row = first; row < end; row += tile_queries) {
        GRAPHDEPTH_UNROLL
        for (int v = 0; v < panel_vectors; ++v) {
          const Value weight = exp2((load(row + v * lanes) - peaks[v]) * gain);
          store(row + v * lanes, weight);
          sums[v] += weight;
        }
      }
      GRAPHDEPTH_UNROLL
      for (int v = 0; v < panel_vectors; ++v) store(inverse_sums + c + v * lanes, 1 / sums[v]);
    }
  }

  /// For each of `count` queries, the sum of `rows` weighted by its column of `table`, times its factor.
  void weighted_sum_over_keys(const Real* table, const Real* rows, Index count, const Real* factors, Real* to) const {
    gemm({table, 1, tile_queries, rows, stride_, tile_, stride_, count, size, keys, false});
    scale_tile(count, factors);
    scatter(tile_, count, to);
  }

  /// For each key, the sum of `count` tokens, each times its factor, weighted by its row of `table`.
  void weighted_sum_over_queries(const Real* table, const Real* tokens, Index count, const Real* factors, Real* sums,
                                 bool accumulate) const {
    gather(tokens, count, tile_);
    scale_tile(count, factors);
    gemm({table, tile_queries, 1, tile_, stride_, sums, stride_, keys, size, count, accumulate});
  }

  const Index queries, keys, size;
  const Real scale;
  decltype(&gemm_in_floats) gemm = gemm_in_floats;

 private:
  void scale_tile(Index count, const Real* factors) const {
    for (Index i = 0; i < count; ++i) {
      for (Index c = 0; c < size; c += lanes)
        store(tile_ + i * stride_ + c, load(tile_ + i * stride_ + c) * factors[i]);
    }
  }

  Index heads_, stride_, key_rows_;
  Real *transposed_, *tile_, *rows_, *tables_;
};

inline void compute(Target /*tag*/, const op::Attention& call) {
  constexpr Index tile = AttentionHead::tile_queries;
  const Index tiles = ceil_div(call.query.dim(1), tile);
  const Index heads = call.query.dim(0) * call.heads;
  // Each part of a head copies its keys and values, so there are only enough to give the threads equal work.
  const Index parts = std::min(tiles, thread_pool().threads() / std::gcd(heads, Index{thread_pool().threads()}));
  parallel_for(heads * parts, tiles / parts * tile * call.key.dim(1), [&](Index begin, Index end) {
    const AttentionHead head(call.query, call.key, call.heads, 0, 0);
    for (Index i = begin; i < end; ++i) {
      const Index number = i / parts;
      head.gather(head.at(call.key, number, 0), head.keys, head.rows(0));
      head.gather(head.at(call.value, number, 0), head.keys, head.rows(1));
      const Span own = part_of(head.queries, parts, i % parts, tile);
      for (Index first = own.begin; first < own.end; first += tile) {
        const Index count = std::min(tile, own.end - first);
        Real inverse_sums[tile];
        head.unnormalized_softmax(head.at(call.query, number, first), count, inverse_sums);
        head.weighted_sum_over_keys(head.table(0), head.rows(1), count, inverse_sums, head.at(call.y, number, first));
      }
    }
  });
}

/// Turns table 1 from the gradient of the weights in table 0 into that of the dot products, unnormalized as they are.
inline void softmax_backward(const AttentionHead& head, Index count, const Real* inverse_sums) {
  constexpr Index tile = AttentionHead::tile_queries;
  const Index end = head.keys * tile;
  const Index used = ceil_div(count, lanes);
  const Real scale = head.scale;
  const Real* const weights = head.table(0);
  Real* const gradient = head.table(1);
  Value expected[tile / lanes] = {};
  for (Index row = 0; row < end; row += tile) {
    for (Index v = 0; v < used; ++v) expected[v] += load(weights + row + v * lanes) * load(gradient + row + v * lanes);
  }
  for (Index v = 0; v < used; ++v) expected[v] *= load(inverse_sums + v * lanes);
  for (Index row = 0; row < end; row += tile) {
    for (Index v = 0, i = row; v < used; ++v, i += lanes)
      store(gradient + i, (load(gradient + i) - expected[v]) * load(weights + i) * scale);
  }
}

inline void attention_gradient(const op::AttentionGradient& call, decltype(&gemm_in_floats) gemm) {
  parallel_for(call.query.dim(0) * call.heads, call.query.dim(1) * call.key.dim(1), [&](Index begin, Index end) {
    AttentionHead head(call.query, call.key, call.heads, 1, 2);
    head.gemm = gemm;
    for (Index number = begin; number < end; ++number) {
      head.gather(head.at(call.key, number, 0), head.keys, head.rows(0));
      head.gather(head.at(call.value, number, 0), head.keys, head.rows(1));
      for (Index first = 0; first < head.queries; first += AttentionHead::tile_queries) {
        const Index count = std::min(AttentionHead::tile_queries, head.queries - first);
        const Real* const query = head.at(call.query, number, first);
        const Real* const dy = head.at(call.dy, number, first);
        Real inverse_sums[AttentionHead::tile_queries];
        head.unnormalized_softmax(query, count, inverse_sums);
        head.weighted_sum_over_queries(head.table(0), dy, count, inverse_sums, head.rows(3), first > 0);
        head.dot_products(head.rows(1), dy, count, head.table(1));
        softmax_backward(head, count, inverse_sums);
        head.weighted_sum_over_queries(head.table(1), query, count, inverse_sums, head.rows(2), first > 0);
        head.weighted_sum_over_keys(head.table(1), head.rows(0), count, inverse_sums,
                                    head.at(call.dquery, number, first));
      }
      head.scatter(head.rows(2), head.keys, head.at(call.dkey, number, 0));
      head.scatter(head.rows(3), head.keys, head.at(call.dvalue, number, 0));
    }
  });
}

inline void compute(Target /*tag*/, const op::AttentionGradient& call) { attention_gradient(call, gemm_in_floats); }

// Attention, a tile of queries at a time. Queries lie along the lanes, so a softmax over the keys never crosses lanes.

/// Where a token's part of an operand starts, for a head that is numbered over the whole batch.
inline Real* token_of_head(const View& x, Index heads, Index head, Index token) {
  return x.data<Real>() + (head / heads * x.dim(1) + token) * x.dim(2) + head % heads * (x.dim(2) / heads);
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

  Real* at(const View& x, Index head, Index token) const { return token_of_head(x, heads_, head, token); }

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

  /// Fills table 0 with the weights that `count` queries give the keys.
  [[gnu::noinline]] void softmax(const Real* query, Index count) const {
    dot_products(rows(0), query, count, table(0));
    for (Index c = 0; c < count; c += lanes) {
      Real* const first = table(0) + c;
      Real* const end = first + keys * tile_queries;
      Value peak = load(first);
      for (Real* row = first; row < end; row += tile_queries) peak = load(row) > peak ? load(row) : peak;
      Value sum{};
      for (Real* row = first; row < end; row += tile_queries) {
        const Value weight = exp((load(row) - peak) * scale);
        store(row, weight);
        sum += weight;
      }
      const Value inverse_sum = 1 / sum;
      for (Real* row = first; row < end; row += tile_queries) store(row, load(row) * inverse_sum);
    }
  }

  /// For each of `count` queries, the sum of `rows` weighted by its column of `table`.
  void weighted_sum_over_keys(const Real* table, const Real* rows, Index count, Real* to) const {
    gemm({table, 1, tile_queries, rows, stride_, tile_, stride_, count, size, keys, false});
    scatter(tile_, count, to);
  }

  /// For each key, the sum of `count` tokens weighted by its row of `table`.
  void weighted_sum_over_queries(const Real* table, const Real* tokens, Index count, Real* sums,
                                 bool accumulate) const {
    gather(tokens, count, tile_);
    gemm({table, tile_queries, 1, tile_, stride_, sums, stride_, keys, size, count, accumulate});
  }

  const Index queries, keys, size;
  const Real scale;

 private:
  [[gnu::noinline]] static void gemm(const BlockGemm<>& product) {
    Prefetch nothing{reinterpret_cast<const char*>(product.a)};
    product(nothing);
  }

  Index heads_, stride_, key_rows_;
  Real *transposed_, *tile_, *rows_, *tables_;
};

inline void compute(Target /*tag*/, const op::Attention& call) {
  constexpr Index tile = AttentionHead::tile_queries;
  const Index tiles = ceil_div(call.query.dim(1), tile);
  parallel_for(call.query.dim(0) * call.heads * tiles, tile * call.key.dim(1), [&](Index begin, Index end) {
    const AttentionHead head(call.query, call.key, call.heads, 0, 0);
    for (Index i = begin; i < end; ++i) {
      const Index number = i / tiles;
      const Index first = i % tiles * tile;
      const Index count = std::min(tile, head.queries - first);
      if (i == begin || first == 0) {
        head.gather(head.at(call.key, number, 0), head.keys, head.rows(0));
        head.gather(head.at(call.value, number, 0), head.keys, head.rows(1));
      }
      head.softmax(head.at(call.query, number, first), count);
      head.weighted_sum_over_keys(head.table(0), head.rows(1), count, head.at(call.y, number, first));
    }
  });
}

/// Turns table 1 from the gradient of the weights in table 0 into that of the dot products.
inline void softmax_backward(const AttentionHead& head, Index count) {
  const Index end = head.keys * AttentionHead::tile_queries;
  const Real* const weights = head.table(0);
  Real* const gradient = head.table(1);
  for (Index c = 0; c < count; c += lanes) {
    Value expected{};
    for (Index i = c; i < end; i += AttentionHead::tile_queries) expected += load(weights + i) * load(gradient + i);
    for (Index i = c; i < end; i += AttentionHead::tile_queries)
      store(gradient + i, (load(gradient + i) - expected) * load(weights + i) * head.scale);
  }
}

inline void compute(Target /*tag*/, const op::AttentionGradient& call) {
  parallel_for(call.query.dim(0) * call.heads, call.query.dim(1) * call.key.dim(1), [&](Index begin, Index end) {
    const AttentionHead head(call.query, call.key, call.heads, 1, 2);
    for (Index number = begin; number < end; ++number) {
      head.gather(head.at(call.key, number, 0), head.keys, head.rows(0));
      head.gather(head.at(call.value, number, 0), head.keys, head.rows(1));
      for (Index first = 0; first < head.queries; first += AttentionHead::tile_queries) {
        const Index count = std::min(AttentionHead::tile_queries, head.queries - first);
        const Real* const query = head.at(call.query, number, first);
        const Real* const dy = head.at(call.dy, number, first);
        head.softmax(query, count);
        head.weighted_sum_over_queries(head.table(0), dy, count, head.rows(3), first > 0);
        head.dot_products(head.rows(1), dy, count, head.table(1));
        softmax_backward(head, count);
        head.weighted_sum_over_queries(head.table(1), query, count, head.rows(2), first > 0);
        head.weighted_sum_over_keys(head.table(1), head.rows(0), count, head.at(call.dquery, number, first));
      }
      head.scatter(head.rows(2), head.keys, head.at(call.dkey, number, 0));
      head.scatter(head.rows(3), head.keys, head.at(call.dvalue, number, 0));
    }
  });
}

// The cache-blocked product of patches and packed weights: a direct convolution, or a plain matrix product.

/// One tile's share of a product.
struct ProductTile {
  const Real* const* a;  ///< [taps][tile_rows]
  Index taps, depth, a_step;
  const Real* b;
  Index b_tap_stride;
  const Index* offsets;  ///< Of each row, in y and the addend.
  Index rows, columns;
  Real* y;
  const Real *bias, *addend;
  bool relu;

  template <int vectors>
  [[gnu::noinline]] static void run(const ProductTile& job, Prefetch& upcoming) {
    for (Index i = 0; i < job.rows; ++i) {
      for (Index c = 0; c < vectors * lanes; c += cache_line) {
        __builtin_prefetch(job.y + job.offsets[i] + c, 1, 2);
        if (job.addend != nullptr) __builtin_prefetch(job.addend + job.offsets[i] + c, 0, 2);
      }
    }
    Prefetch prefetch = upcoming;
    Tile<vectors> tile;
    tile.clear();
    for (Index tap = 0; tap < job.taps; ++tap) {
      tile.add_products(job.a + tap * tile_rows, job.a_step, job.b + tap * job.b_tap_stride, panel, job.depth,
                        prefetch);
    }
    upcoming = prefetch;
    Value sums[tile_rows][panel_vectors];
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < tile_rows; ++i) {
      GRAPHDEPTH_UNROLL
      for (int v = 0; v < vectors; ++v) sums[i][v] = tile.sums[i][v];
    }
    finish(job, sums);
  }

  [[gnu::noinline]] static void finish(const ProductTile& shared, const Value (&sums)[tile_rows][panel_vectors]) {
    const ProductTile job = shared;
    for (Index c = 0; c < job.columns; c += lanes) {
      const Index count = job.columns - c;
      const Value bias = job.bias != nullptr ? load(job.bias + c, count) : Value{};
      for (Index i = 0; i < job.rows; ++i) {
        Value sum = sums[i][c / lanes] + bias;
        if (job.addend != nullptr) sum += load(job.addend + job.offsets[i] + c, count);
        store(job.y + job.offsets[i] + c, job.relu ? GRAPHDEPTH_TARGET::relu(sum) : sum, count);
      }
    }
  }
};

/// The part of a product in `rows` and `columns`, summed over `depths` of every tap.
inline void multiply_block(const Patches<Real>& a, const Packed<Real>& b, const Destination<Real>& to, Span rows,
                           Span columns, Span depths) {
  const Index taps = a.tap_count();
  const Index depth = depths.end - depths.begin;
  const Real** const sources = task_scratch<const Real*>(taps * tile_rows);
  const Real* const addend = depths.begin == 0 ? to.addend : to.y;
  const Real* const bias = depths.begin == 0 ? to.bias : nullptr;
  const Index steps = ceil_div(columns.end - columns.begin, panel) * std::max<Index>(taps, 1) * depth;
  Pixel pixel = a.outputs.pixel(rows.begin);
  for (Index row = rows.begin; row < rows.end; row += tile_rows) {
    const Index count = std::min(tile_rows, rows.end - row);
    Index offsets[tile_rows] = {};
    for (Index i = 0; i < tile_rows; ++i) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Real** source = sources + tap * tile_rows;
        source[i] = i < count ? a.at(pixel, a.taps[tap]) + depths.begin * a.depth_stride : source[0];
      }
      if (i >= count) continue;
      offsets[i] = to.offset(pixel);
      a.outputs.advance(pixel);
    }
    // The last tap is the one that reaches input which no earlier tile has read.
    Prefetch prefetch{reinterpret_cast<const char*>(a.data)};
    if (taps > 0 && row + tile_rows < a.outputs.pixels() && depth == a.depth) {
      const Index bytes = tile_rows * a.stride.right * a.pixel_stride * Index{sizeof(Real)};
      prefetch = {reinterpret_cast<const char*>(a.at(pixel, a.taps.back())),
                  std::min<Index>(64, ceil_div(bytes, steps))};
    }
    for (Index column = columns.begin; column < columns.end; column += panel) {
      const ProductTile job{.a = sources,
                            .taps = taps,
                            .depth = depth,
                            .a_step = a.depth_stride,
                            .b = b.panels.data() + column / panel * b.panel_size + depths.begin * panel,
                            .b_tap_stride = a.depth * panel,
                            .offsets = offsets,
                            .rows = count,
                            .columns = std::min(panel, columns.end - column),
                            .y = to.y + column,
                            .bias = bias != nullptr ? bias + column : nullptr,
                            .addend = addend != nullptr ? addend + column : nullptr,
                            .relu = to.relu && depths.end == a.depth};
      with_panel_width<ProductTile>(job.columns, job, prefetch);
    }
  }
}

[[gnu::noinline]] inline void multiply(const Patches<Real>& a, const Packed<Real>& b, const Destination<Real>& to) {
  const Index rows = a.outputs.pixels();
  const Index total_depth = std::max<Index>(a.tap_count(), 1) * a.depth;
  const Index passes = std::min(ceil_div(total_depth, TUNE(KC, 1280)), ceil_div(a.depth, cache_line));
  // A task's weights stay in the second-level cache while its rows go by, and a thread's next task has the same ones.
  const Index wanted = parts_for(rows * to.columns, total_depth / 16 + 1);
  const Index panels = ceil_div(to.columns, panel);
  const Index most_chunks = ceil_div(rows, TUNE(MC, 96));
  const Index groups = std::min(
      panels, std::max(ceil_div(total_depth * to.columns, TUNE(NB, 128) * 64 * lanes), ceil_div(wanted, most_chunks)));
  const Index chunks = passes > 1 ? most_chunks : std::min(most_chunks, ceil_div(4 * wanted, groups));
  const auto task = [&](Index i) {
    for (Index pass = 0; pass < passes; ++pass) {
      multiply_block(a, b, to, part_of(rows, chunks, i % chunks, tile_rows),
                     part_of(to.columns, groups, i / chunks, panel), part_of(a.depth, passes, pass, cache_line));
    }
  };
  thread_pool().run(groups * chunks, task);
}

inline void compute(Target /*tag*/, const op::Matmul& call) {
  const Index batch = call.y.dim(0);
  const Index rows = call.y.dim(1);
  const Index columns = call.y.dim(2);
  const Index depth = call.a.dim(2);
  const Shape& a = call.a.strides();
  const Shape& b = call.b.strides();
  const auto multiply_matrices = [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      multiply(Patches<Real>::of_matrix(call.a.data<Real>() + i * a[0], rows, depth, a[1], depth > 1 ? a[2] : 1),
               pack({call.b.data<Real>() + i * b[0], depth, columns, b[1], columns > 1 ? b[2] : 1}),
               {.y = call.y.data<Real>() + i * rows * columns, .columns = columns, .grid = {1, 1, rows}});
    }
  };
  if (batch < thread_pool().threads()) return multiply_matrices(0, batch);
  parallel_for(batch, rows * columns * (depth / 16 + 1), multiply_matrices);
}

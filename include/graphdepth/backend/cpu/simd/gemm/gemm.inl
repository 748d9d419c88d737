// The cache-blocked GEMM of an implicit im2col and packed weights: a direct convolution, or a plain matrix product.

/// One call of the microkernel, with its epilogue.
struct GemmTile {
  Real* y;
  const Real *scale, *bias, *addend;
  bool relu;
  Index columns, rows = 0;
  const Index* offsets = nullptr;  ///< Of each row, in y and the addend.
  const Real* const* a = nullptr;  ///< [taps][tile_rows]
  Index taps = 1, k_size = 0, a_step = 1;
  const Real* b = nullptr;
  Index b_tap_stride = 0;

  /// For the first panel of `columns`, in the first, the last or any other pass over K.
  static GemmTile into(const Epilogue<Real>& to, Span columns, bool first, bool last) {
    const auto shifted = [&](const Real* row) { return row != nullptr ? row + columns.begin : nullptr; };
    return {.y = to.y + columns.begin,
            .scale = shifted(to.scale),
            .bias = first ? shifted(to.bias) : nullptr,
            .addend = shifted(first ? to.addend : to.y),
            .relu = to.relu && last,
            .columns = std::min(panel, columns.end - columns.begin)};
  }

  template <class Arithmetic>
  struct Kernel {
    template <int vectors>
    [[gnu::noinline]] static void run(const GemmTile& job, Prefetch& upcoming) {
      for (Index i = 0; i < job.rows; ++i) {
        for (Index c = 0; c < vectors * lanes; c += cache_line) {
          __builtin_prefetch(job.y + job.offsets[i] + c, 1, 2);
          if (job.addend != nullptr) __builtin_prefetch(job.addend + job.offsets[i] + c, 0, 2);
        }
      }
      Prefetch prefetch = upcoming;
      Tile<Arithmetic, vectors> tile;
      tile.clear();
      for (Index tap = 0; tap < job.taps; ++tap) {
        tile.add_products(job.a + tap * tile_rows, job.a_step, job.b + tap * job.b_tap_stride, panel, job.k_size,
                          prefetch);
      }
      upcoming = prefetch;
      if constexpr (vectors == panel_vectors) {
        if (job.rows == tile_rows && job.columns == panel) return finish_whole(job, tile);
      }
      Value sums[tile_rows][panel_vectors];
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < tile_rows; ++i) {
        GRAPHDEPTH_UNROLL
        for (int v = 0; v < vectors; ++v) sums[i][v] = total(job, tile, i, v);
      }
      finish(job, sums);
    }

    template <class Sums>
    GRAPHDEPTH_ELEMENT static Value total(const GemmTile& job, const Sums& tile, Index i, int v) {
      if constexpr (std::is_same_v<Arithmetic, FloatArithmetic>) return tile.sums[i][v];  // it may have no taps
      return Arithmetic::total(tile.sums[i][v], job.a[i] + job.k_size, job.b + job.k_size * panel + v * lanes);
    }

    /// Straight from the registers.
    GRAPHDEPTH_ELEMENT static void finish_whole(const GemmTile job, const Tile<Arithmetic, panel_vectors>& tile) {
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < tile_rows; ++i) {
        GRAPHDEPTH_UNROLL
        for (int v = 0; v < panel_vectors; ++v) {
          job.write(total(job, tile, i, v), job.offsets[i], v * lanes, lanes);
        }
      }
    }
  };

  GRAPHDEPTH_ELEMENT void write(Value sum, Index offset, Index column, Index count) const {
    if (scale != nullptr) sum *= load(scale + column, count);
    if (bias != nullptr) sum += load(bias + column, count);
    if (addend != nullptr) sum += load(addend + offset + column, count);
    store(y + offset + column, relu ? GRAPHDEPTH_TARGET::relu(sum) : sum, count);
  }

  [[gnu::noinline]] static void finish(const GemmTile& shared, const Value (&sums)[tile_rows][panel_vectors]) {
    const GemmTile job = shared;
    for (Index c = 0; c < job.columns; c += lanes) {
      for (Index i = 0; i < job.rows; ++i) job.write(sums[i][c / lanes], job.offsets[i], c, job.columns - c);
    }
  }
};

/// The block of a GEMM in `rows` and `columns`, summed over `k_range` of every tap.
inline void gemm_block(const Im2col<Real>& a, const Packed<Real>& b, const Epilogue<Real>& to, Span rows, Span columns,
                       Span k_range) {
  const Index taps = a.tap_count();
  const Index k_size = k_range.end - k_range.begin;
  const Real** const sources = task_scratch<const Real*>((taps + 1) * tile_rows);

  const Index steps = ceil_div(columns.end - columns.begin, panel) * std::max<Index>(taps, 1) * k_size;
  Pixel pixel = a.outputs.pixel(rows.begin);
  for (Index row = rows.begin; row < rows.end; row += tile_rows) {
    const Index count = std::min(tile_rows, rows.end - row);
    Index offsets[tile_rows] = {};
    for (Index i = 0; i < tile_rows; ++i) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Real** source = sources + tap * tile_rows;
        source[i] = i < count ? a.at(pixel, a.taps[tap]) + k_range.begin * a.k_stride : source[0];
      }
      if (i >= count) continue;
      offsets[i] = to.offset(pixel);
      a.outputs.advance(pixel);
    }
    Prefetch prefetch =
        k_size == a.k_size ? Prefetch::of_next_rows(a, pixel, steps) : Prefetch{reinterpret_cast<const char*>(a.data)};
    for (Index column = columns.begin; column < columns.end; column += panel) {
      GemmTile job = GemmTile::into(to, {column, columns.end}, k_range.begin == 0, k_range.end == a.k_size);
      job.rows = count;
      job.offsets = offsets;
      job.a = sources;
      job.taps = taps;
      job.k_size = k_size;
      job.a_step = a.k_stride;
      job.b = b.panels.data() + column / panel * b.panel_size + k_range.begin * panel;
      job.b_tap_stride = a.k_size * panel;
      with_panel_width<GemmTile::Kernel<FloatArithmetic>>(job.columns, job, prefetch);
    }
  }
}

[[gnu::noinline]] inline void gemm(const Im2col<Real>& a, const Packed<Real>& b, const Epilogue<Real>& to) {
  constexpr Index max_k = 1280;
  constexpr Index max_rows = 96;
  constexpr Index max_weights = 8192 * lanes;
  const Index rows = a.outputs.pixels();
  const Index total_k = std::max<Index>(a.tap_count(), 1) * a.k_size;
  const Index passes = a.taps.empty() ? 1 : std::min(ceil_div(total_k, max_k), ceil_div(a.k_size, cache_line));
  // A task's weights stay in the second-level cache while its rows go by, and a thread's next task has the same ones.
  const Index wanted = parts_for(rows * to.columns, total_k / 16 + 1);
  const Index panels = ceil_div(to.columns, panel);
  const Index max_chunks = ceil_div(rows, max_rows);
  const Index groups =
      std::min(panels, std::max(ceil_div(total_k * to.columns, max_weights), ceil_div(wanted, max_chunks)));
  const Index all_chunks = passes > 1 ? max_chunks : std::min(max_chunks, ceil_div(4 * wanted, groups));
  // If the rows outweigh the weights, each thread keeps to a band of them, which the layer before left in its cache.
  const Index bands = rows > to.columns ? std::min<Index>(thread_pool().threads(), all_chunks) : 1;
  const Index chunks = ceil_div(all_chunks, bands);
  const auto task = [&](Index i) {
    const Span own_rows = part_of(rows, bands * chunks, i / (groups * chunks) * chunks + i % chunks, tile_rows);
    const Span own_columns = part_of(to.columns, groups, i / chunks % groups, panel);
    for (Index pass = 0; pass < passes; ++pass) {
      gemm_block(a, b, to, own_rows, own_columns, part_of(a.k_size, passes, pass, cache_line));
    }
  };
  thread_pool().run(bands * groups * chunks, task);
}

inline void compute(Target /*tag*/, const op::Matmul& call) {
  if (is_small_product(call)) return multiply_small_matrices(call);
  const Index batch = call.y.dim(0);
  const Index rows = call.y.dim(1);
  const Index columns = call.y.dim(2);
  const Index k_size = call.a.dim(2);
  const Shape& a = call.a.strides();
  const Shape& b = call.b.strides();
  const auto multiply_matrices = [&](Index begin, Index end) {
    for (Index i = begin; i < end; ++i) {
      gemm(Im2col<Real>::of_matrix(call.a.data<Real>() + i * a[0], rows, k_size, a[1], k_size > 1 ? a[2] : 1),
           pack({call.b.data<Real>() + i * b[0], k_size, columns, b[1], columns > 1 ? b[2] : 1}),
           {.y = call.y.data<Real>() + i * rows * columns, .columns = columns, .grid = {1, 1, rows}});
    }
  };
  if (batch < thread_pool().threads()) return multiply_matrices(0, batch);
  parallel_for(batch, rows * columns * (k_size / 16 + 1), multiply_matrices);
}

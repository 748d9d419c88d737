// The GEMM microkernel behind every matmul and convolution: six rows, broadcast, times a panel of vectors.

inline constexpr Index tile_rows = 6;
inline constexpr int panel_vectors = GRAPHDEPTH_VECTOR_REGISTERS / 8;
inline constexpr Index panel = panel_vectors * lanes;

/// Memory that the microkernel prefetches as it goes, for whatever comes next.
struct Prefetch {
  const char* next = nullptr;
  Index step = 0;  ///< Bytes for each step of the inner loop.

  template <class T>
  static Prefetch of(const T* start, Index count, Index steps) {
    return {reinterpret_cast<const char*>(start), std::min<Index>(64, ceil_div(count * Index{sizeof(T)}, steps))};
  }

  /// The input of a tile that starts at `pixel`. Its last tap is the one that no earlier tile has read.
  static Prefetch of_next_rows(const Im2col<Real>& a, const Pixel& pixel, Index steps) {
    if (a.taps.empty() || pixel.image >= a.outputs.images) return {reinterpret_cast<const char*>(a.data)};
    return of(a.at(pixel, a.taps.back()), tile_rows * a.stride.right * a.pixel_stride, steps);
  }
};

/// How a tile multiplies, and how it reads a finished sum, given the ends of its row and of its column.
struct FloatArithmetic {
  template <int vectors>
  GRAPHDEPTH_ELEMENT static void add_products(Value (&sums)[vectors], const Real* left, const Value (&right)[vectors]) {
    GRAPHDEPTH_UNROLL
    for (int v = 0; v < vectors; ++v) sums[v] += splat(*left) * right[v];
  }
  GRAPHDEPTH_ELEMENT static Value total(Value sum, const Real* /*row_end*/, const Real* /*column_end*/) { return sum; }
};

template <class Arithmetic, int vectors>
struct Tile {
  Value sums[tile_rows][vectors];

  GRAPHDEPTH_ELEMENT void clear() {
    GRAPHDEPTH_UNROLL
    for (auto& row : sums) {
      GRAPHDEPTH_UNROLL
      for (Value& sum : row) sum = Value{};
    }
  }

  /// sums[i] += a[i][k * a_step] * b[k * b_step ...], for k below `k_size`.
  GRAPHDEPTH_ELEMENT void add_products(const Real* const* a, Index a_step, const Real* b, Index b_step, Index k_size,
                                       Prefetch& prefetch) {
    const Real* rows[tile_rows];
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < tile_rows; ++i) rows[i] = a[i];
    if constexpr (requires { Arithmetic::multiply_tile(sums, rows, b, b_step, k_size, prefetch); }) {
      Arithmetic::multiply_tile(sums, rows, b, b_step, k_size, prefetch);
    } else {
      for (Index k = 0; k != k_size * a_step; k += a_step, b += b_step, prefetch.next += prefetch.step) {
        __builtin_prefetch(prefetch.next, 0, 2);
        Value right[vectors];
        GRAPHDEPTH_UNROLL
        for (int v = 0; v < vectors; ++v) right[v] = load(b + v * lanes);
        GRAPHDEPTH_UNROLL
        for (Index i = 0; i < tile_rows; ++i) Arithmetic::add_products(sums[i], rows[i] + k, right);
      }
    }
  }
};

/// Calls `Kernel::run<vectors>` with the fewest vectors that cover `columns` of a panel.
template <class Kernel, int vectors = panel_vectors, class... Arguments>
GRAPHDEPTH_ELEMENT void with_panel_width(Index columns, Arguments&&... arguments) {
  if constexpr (vectors > 1) {
    if (columns <= (vectors - 1) * lanes) return with_panel_width<Kernel, vectors - 1>(columns, arguments...);
  }
  Kernel::template run<vectors>(arguments...);
}

/// y [rows, columns] (+)= a [rows, k] b [k, columns], on scratch blocks that are in the cache and have room to
/// round their rows up to a tile and their columns up to a vector.
template <class Arithmetic = FloatArithmetic>
struct BlockGemm {
  const Real* a;
  Index a_row_stride, a_step;
  const Real* b;
  Index b_step;
  Real* y;
  Index y_stride;
  Index rows, columns, k_size;
  bool accumulate;

  template <int vectors>
  [[gnu::noinline]] static void run(const BlockGemm& block, Index column, Prefetch& upcoming) {
    Prefetch prefetch = upcoming;
    const Real* const column_end = block.b + column + block.k_size * block.b_step;
    for (Index row = 0; row < block.rows; row += tile_rows) {
      const Real* a[tile_rows];
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < tile_rows; ++i) a[i] = block.a + (row + i) * block.a_row_stride;
      Real* y = block.y + row * block.y_stride + column;
      for (Index i = 0; i < tile_rows; ++i) {
        GRAPHDEPTH_UNROLL
        for (Index c = 0; c < vectors * lanes; c += cache_line) __builtin_prefetch(y + i * block.y_stride + c, 1);
      }
      Tile<Arithmetic, vectors> tile;
      tile.clear();
      tile.add_products(a, block.a_step, block.b + column, block.b_step, block.k_size, prefetch);
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < tile_rows; ++i, y += block.y_stride) {
        GRAPHDEPTH_UNROLL
        for (int v = 0; v < vectors; ++v) {
          const Value sum = Arithmetic::total(tile.sums[i][v], a[i] + block.k_size, column_end + v * lanes);
          store(y + v * lanes, block.accumulate ? sum + load(y + v * lanes) : sum);
        }
      }
    }
    upcoming = prefetch;
  }

  void operator()(Prefetch& prefetch) const {
    for (Index column = 0; column < columns; column += panel) {
      with_panel_width<BlockGemm>(columns - column, *this, column, prefetch);
    }
  }
};

/// A stride of an odd number of cache lines, so that a column of a block spreads over the cache's sets.
constexpr Index odd_lines(Index size) { return (ceil_div(size, cache_line) | 1) * cache_line; }

// Winograd's F(4x4, 3x3): a 4x4 tile of a 3x3 convolution takes 36 multiplications for each pair of channels, not 144.
namespace winograd {

inline constexpr Index positions = 36;

/// The polynomials are sampled at 0, +-near, +-far and infinity.
template <int near_eighths, int far_eighths>
struct Points {
  static constexpr Real near = near_eighths / Real{8}, far = far_eighths / Real{8};
  static constexpr Real near2 = near * near, far2 = far * far;
  static constexpr Real at_zero = 1 / (near2 * far2);
  static constexpr Real at_near = 1 / (2 * near2 * (near2 - far2));
  static constexpr Real at_far = 1 / (2 * far2 * (far2 - near2));
};

/// These round about four times less than the usual 1 and 2, and their products are exact in binary.
using AccuratePoints = Points<5, 12>;

GRAPHDEPTH_ELEMENT void butterfly(Value even, Value odd, Real point, Value& plus, Value& minus) {
  plus = even + point * odd;
  minus = even - point * odd;
}

template <class At>
struct Input {
  static constexpr int from = 6, to = 6;
  GRAPHDEPTH_ELEMENT static void apply(const Value* d, Value* v) {
    v[0] = d[4] + At::near2 * At::far2 * d[0] - (At::near2 + At::far2) * d[2];
    butterfly(d[4] - At::far2 * d[2], d[3] - At::far2 * d[1], At::near, v[1], v[2]);
    butterfly(d[4] - At::near2 * d[2], d[3] - At::near2 * d[1], At::far, v[3], v[4]);
    v[5] = d[5] + At::near2 * At::far2 * d[1] - (At::near2 + At::far2) * d[3];
  }
};

struct Filter : AccuratePoints {
  static constexpr int from = 3, to = 6;
  GRAPHDEPTH_ELEMENT static void apply(const Value* g, Value* u) {
    u[0] = at_zero * g[0];
    butterfly(at_near * (g[0] + near2 * g[2]), g[1], at_near * near, u[1], u[2]);
    butterfly(at_far * (g[0] + far2 * g[2]), g[1], at_far * far, u[3], u[4]);
    u[5] = g[2];
  }
};

template <class At>
struct Output {
  static constexpr int from = 6, to = 4;
  GRAPHDEPTH_ELEMENT static void apply(const Value* m, Value* y) {
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = At::near * (m[1] - m[2]) + At::far * (m[3] - m[4]);
    y[2] = At::near2 * (m[1] + m[2]) + At::far2 * (m[3] + m[4]);
    y[3] = m[5] + At::near2 * At::near * (m[1] - m[2]) + At::far2 * At::far * (m[3] - m[4]);
  }
};

/// The transpose of Output.
struct OutputGradient : AccuratePoints {
  static constexpr int from = 4, to = 6;
  GRAPHDEPTH_ELEMENT static void apply(const Value* y, Value* m) {
    m[0] = y[0];
    butterfly(y[0] + near2 * y[2], y[1] + near2 * y[3], near, m[1], m[2]);
    butterfly(y[0] + far2 * y[2], y[1] + far2 * y[3], far, m[3], m[4]);
    m[5] = y[3];
  }
};

/// The transpose of Filter.
struct FilterGradient : AccuratePoints {
  static constexpr int from = 6, to = 3;
  GRAPHDEPTH_ELEMENT static void apply(const Value* u, Value* g) {
    g[0] = at_zero * u[0] + at_near * (u[1] + u[2]) + at_far * (u[3] + u[4]);
    g[1] = at_near * near * (u[1] - u[2]) + at_far * far * (u[3] - u[4]);
    g[2] = u[5] + at_near * near2 * (u[1] + u[2]) + at_far * far2 * (u[3] + u[4]);
  }
};

/// Applies a transform down the columns of a square, then along its rows. Cells are numbered row by row.
template <class Transform, class Read, class Write>
GRAPHDEPTH_ELEMENT void transform_square(const Read& read, const Write& write) {
  constexpr int from = Transform::from;
  constexpr int to = Transform::to;
  Value half_done[to][from];
  for (int j = 0; j < from; ++j) {
    Value column[from];
    Value result[to];
    GRAPHDEPTH_UNROLL
    for (int i = 0; i < from; ++i) column[i] = read(i * from + j);
    Transform::apply(column, result);
    GRAPHDEPTH_UNROLL
    for (int i = 0; i < to; ++i) half_done[i][j] = result[i];
  }
  for (int i = 0; i < to; ++i) {
    Value result[to];
    Transform::apply(half_done[i], result);
    GRAPHDEPTH_UNROLL
    for (int j = 0; j < to; ++j) write(i * to + j, result[j]);
  }
}

/// Stores scattered over 36 planes would each stall on their cache line without this prefetch.
GRAPHDEPTH_ELEMENT void store_ahead(Real* to, Value v) {
  __builtin_prefetch(to + cache_line, 1);
  store(to, v);
}

/// A matrix for each of the 36 positions, in scratch memory.
struct Planes {
  Real* data;
  Index row_stride, plane_stride;

  Planes(Index rows, Index columns)
      : data(nullptr), row_stride(columns), plane_stride(odd_lines(round_up(rows, tile_rows) * columns)) {}
  Index size() const { return positions * plane_stride; }
};

inline Grid tiles_of(const Grid& outputs) {
  return {outputs.images, ceil_div(outputs.height, 4), ceil_div(outputs.width, 4)};
}

/// Whether the saving outweighs the transforms and the parts of tiles that hang over the edge.
inline bool suits(const Window& window, const Grid& outputs, Index inputs, Index columns) {
  const auto plain = [](const WindowAxis& slide) {
    return slide.size == 3 && slide.stride == 1 && slide.dilation == 1;
  };
  return plain(window.rows) && plain(window.columns) && inputs % 16 == 0 && columns % 16 == 0 &&
         (round_up(tiles_of(outputs).pixels(), tile_rows) + 6) * positions < outputs.pixels() * 7;
}

/// Transforms some channels of the squares of a map that start at `corner` plus four times each tile's position.
template <class Transform>
[[gnu::noinline]] void transform_map(const Im2col<Real>& map, Tap corner, const Grid& all_tiles, Span tiles,
                                     Span channels, const Planes& planes) {
  constexpr int side = Transform::from;
  const Index stride = planes.plane_stride;
  Real* row = planes.data;
  Pixel tile = all_tiles.pixel(tiles.begin);
  for (Index i = tiles.begin; i < tiles.end; ++i, all_tiles.advance(tile), row += planes.row_stride) {
    const Real* cells[side * side];
    for (int y = 0; y < side; ++y) {
      for (int x = 0; x < side; ++x) cells[y * side + x] = map.at({tile.image, 4 * tile.y + y, 4 * tile.x + x}, corner);
    }
    for (Index c = channels.begin; c < channels.end; c += lanes) {
      Real* const to = row + c - channels.begin;
      const auto read = [&](int cell) {
        __builtin_prefetch(cells[cell] + c + 4 * map.pixel_stride, 0, 2);  // for the next tile
        return load(cells[cell] + c);
      };
      transform_square<Transform>(read, [&](int position, Value v) { store_ahead(to + position * stride, v); });
    }
  }
}

}  // namespace winograd

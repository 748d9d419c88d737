// Exact k nearest neighbours in a feature map. Each 4x4 cell of pixels searches the cells around it ring by ring, and
// stops where the distance between positions alone is more than that of its worst candidate.
namespace nearest {

inline constexpr Index side = 4, cell_pixels = side * side;
inline constexpr Real farthest = std::numeric_limits<Real>::max();
inline constexpr Index together = 8;  // candidates whose sums share the registers
inline constexpr Index channels_between_tests = 16;
inline constexpr std::int32_t no_index = std::numeric_limits<std::int32_t>::max();

/// The best candidates so far of a vector of queries, nearest first.
struct TopK {
  Value* distances;
  Mask* nodes;

  bool may_take(Value distance, Index k) const { return lanes_at_most(distance, distances[k - 1]) != 0; }

  /// Inserts into every lane's list at once, since branches on distances cannot be predicted.
  [[gnu::noinline]] void insert(Value distance, Mask node, Index k) const {
    const Mask beats_last = beats_at(k - 1, distance, node);
    Value held_distance = beats_last ? distance : distances[k - 1];
    Mask held_node = beats_last ? node : nodes[k - 1];
    for (Index i = k - 1; i > 0; --i) {
      const Value previous_distance = distances[i - 1];
      const Mask previous_node = nodes[i - 1];
      const Mask beats = beats_at(i - 1, distance, node);
      distances[i] = beats ? previous_distance : held_distance;
      nodes[i] = beats ? previous_node : held_node;
      held_distance = beats ? distance : previous_distance;
      held_node = beats ? node : previous_node;
    }
    distances[0] = held_distance;
    nodes[0] = held_node;
  }

 private:
  /// Distances are never negative, so their bits are in order, and winning a tie is being one less.
  GRAPHDEPTH_ELEMENT Mask beats_at(Index i, Value distance, Mask node) const {
    return (node < nodes[i] ? Mask(distance) - 1 : Mask(distance)) < Mask(distances[i]);
  }
};

struct Search {
  Grid grid, cells;
  Index channels, k;
  Real feature_weight, position_weight;
  const Real* features;  ///< [cells][channels][cell_pixels]; zeros fill the channels to a whole number of tests.
  Real feature_gain = 1 / std::max(feature_weight, std::numeric_limits<Real>::min());

  const Real* features_of(const Pixel& cell) const {
    return features + cells.index(cell.image, cell.y, cell.x) * channels * cell_pixels;
  }

  /// A squared distance between features that surely keeps a pixel this far away out of the list. It needs no root.
  GRAPHDEPTH_ELEMENT Value excluding_square(Value down, Value right, Value worst) const {
    const Value longer = abs(down) > abs(right) ? abs(down) : abs(right);
    const Value slanted = Real(0.707) * (abs(down) + abs(right));
    const Value room = (Real(1.001) * worst - position_weight * (slanted > longer ? slanted : longer)) * feature_gain;
    return room * abs(room) + std::numeric_limits<Real>::min();
  }

  /// Tries eight pixels of `other`, from `first` on, as neighbours of the vector of pixels of `cell` that starts at
  /// `lane`.
  void compare(const Pixel& cell, Index lane, const Pixel& other, Index first, const TopK& best) const {
    const Value place = lane_numbers() + Real(lane);
    const Value row = __builtin_convertvector(__builtin_convertvector(place, Mask) >> 2, Value);
    const Index rows_down = (cell.y - other.y) * side - first / side;
    const Value first_down = row + Real(rows_down);
    const Value first_right = place - row * Real{side} + Real((cell.x - other.x) * side);
    const auto down_from = [&](Index i) { return first_down - Real(Index{i / side}); };
    const auto right_from = [&](Index i) { return first_right - Real(i % side); };
    const Value worst = best.distances[k - 1];
    const bool full = lanes_at_most(splat(farthest), worst) == 0;
    Value limits[together];
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < together; ++i) limits[i] = excluding_square(down_from(i), right_from(i), worst);

    const Real* ours = features_of(cell) + lane;
    const Real* theirs = features_of(other) + first;
    Value squares[together] = {};
    for (Index start = 0; start < channels; start += channels_between_tests) {
      GRAPHDEPTH_UNROLL
      for (Index step = 0; step < channels_between_tests; ++step) {
        const Index c = start + step;
        const Value own = load(ours + c * cell_pixels);
        GRAPHDEPTH_UNROLL
        for (Index i = 0; i < together; ++i) {
          const Value apart = own - theirs[c * cell_pixels + i];
          squares[i] += apart * apart;
        }
      }
      Mask signs{};
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < together; ++i) signs |= Mask(squares[i] - limits[i]);
      if (full && lanes_at_most(with_sign_of(Value(signs), splat(1)), Value{}) == 0) return;
    }
    GRAPHDEPTH_UNROLL
    for (Index i = 0; i < together; ++i) {
      const Index y = other.y * side + (first + i) / side;
      const Index x = other.x * side + (first + i) % side;
      const Value cells_apart = sqrt(down_from(i) * down_from(i) + right_from(i) * right_from(i));
      const Value distance = feature_weight * sqrt(squares[i]) + position_weight * cells_apart;
      const Mask itself = cells_apart == Real{0};
      const Value candidate_distance = finite(distance) & ~itself ? distance : splat(farthest);
      if (!grid.contains(y, x) || !best.may_take(candidate_distance, k)) continue;
      best.insert(candidate_distance, itself ? Mask{} + no_index : Mask{} + std::int32_t(grid.index(cell.image, y, x)),
                  k);
    }
  }

  /// Whether pixels that many rows and columns apart could enter a list, if their features were equal.
  bool within_reach(Index down, Index right, const TopK& best) const {
    return best.may_take(position_weight * sqrt(splat(Real(down * down + right * right))), k);
  }

  static Index gap(Index cells_apart) { return std::max<Index>(0, std::abs(cells_apart) * side - (side - 1)); }

  /// The cell's nearer rows go first.
  [[gnu::noinline]] void search_cell(const Pixel& cell, Index lane, Index down, Index right, const TopK& best) const {
    const Pixel other{cell.image, cell.y + down, cell.x + right};
    for (Index done = 0; done < cell_pixels && cells.contains(other.y, other.x); done += together) {
      const Index first = down < 0 ? cell_pixels - together - done : done;
      const Index top = down * side + first / side;
      const Index rows_apart =
          std::max({Index{0}, top - (lane + lanes - 1) / side, lane / side - (top + together / side - 1)});
      if (within_reach(rows_apart, gap(right), best)) compare(cell, lane, other, first, best);
    }
  }

  /// Each ring goes from the middles of its sides to its corners, since good early candidates rule out later ones.
  void search_around(const Pixel& cell, Index lane, const TopK& best) const {
    const Index rings = std::max({cell.y + 1, cells.height - cell.y, cell.x + 1, cells.width - cell.x});
    search_cell(cell, lane, 0, 0, best);
    for (Index ring = 1; ring < rings && within_reach(gap(ring), 0, best); ++ring) {
      for (Index step = 0; step < 2 * std::min({ring, cells.height, cells.width}); ++step) {
        const Index along = step % 2 == 1 ? (step + 1) / 2 : -step / 2;
        if (!within_reach(gap(ring), gap(along), best)) break;
        search_cell(cell, lane, along, ring, best);
        search_cell(cell, lane, -along, -ring, best);
        search_cell(cell, lane, ring, -along, best);
        search_cell(cell, lane, -ring, along, best);
      }
    }
  }
};

}  // namespace nearest

inline void compute(Target /*tag*/, const op::NearestNeighbours& call) {
  using namespace nearest;
  const Grid grid = Grid::of(call.x);
  const Grid cells{grid.images, ceil_div(grid.height, side), ceil_div(grid.width, side)};
  const Index stored = call.x.dim(3);
  const Index channels = round_up(stored, channels_between_tests);
  const Index k = call.k;
  const auto node_of = [&](const Pixel& cell, Index i) {
    const Index y = cell.y * side + i / side;
    const Index x = cell.x * side + i % side;
    return grid.contains(y, x) ? grid.index(cell.image, y, x) : -1;
  };

  const Real* const x = call.x.data<Real>();
  const Buffer<Real> features(cells.pixels() * channels * cell_pixels);
  parallel_for(cells.pixels(), channels * cell_pixels, [&](Index begin, Index end) {
    Real* const rows = task_scratch<Real>(cell_pixels * channels);
    if (stored < channels) std::fill_n(rows, cell_pixels * channels, Real{0});
    for (Index at = begin; at < end; ++at) {
      const Pixel cell = cells.pixel(at);
      for (Index i = 0; i < cell_pixels; ++i)
        copy_row(rows + i * channels, x + std::max<Index>(0, node_of(cell, i)) * stored, stored);
      transpose_columns(rows, channels, channels, cell_pixels, &features[at * channels * cell_pixels], cell_pixels);
    }
  });

  const Search search{grid, cells, channels, k, Real(call.feature_weight), Real(call.position_weight), features.data()};
  auto* const neighbours = call.neighbours.data<std::int32_t>();
  thread_pool().run(cells.pixels(), [&](Index at) {
    const Pixel cell = cells.pixel(at);
    for (Index lane = 0; lane < cell_pixels; lane += lanes) {
      Value distances[op::NearestNeighbours::max_k];
      Mask nodes[op::NearestNeighbours::max_k];
      const TopK best{distances, nodes};
      Value start{};
      for (Index i = 0; i < lanes; ++i)
        start[i] = node_of(cell, lane + i) < 0 ? -1 : farthest;  // none wanted past the edge
      for (Index place = 0; place < k; ++place) {
        best.distances[place] = start;
        best.nodes[place] = Mask{} + no_index;
      }
      search.search_around(cell, lane, best);
      for (Index i = 0; i < lanes; ++i) {
        const Index node = node_of(cell, lane + i);
        for (Index place = 0; place < k && node >= 0; ++place)
          neighbours[node * k + place] = std::int32_t(best.nodes[place][i]);
      }
    }
  });
  auto* const offsets = call.offsets.data<std::int32_t>();
  for (Index node = 0; node <= grid.pixels(); ++node) offsets[node] = std::int32_t(node * k);
}

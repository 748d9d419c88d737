// Exact k nearest neighbours in a feature map. Each 4x4 cell of pixels searches the cells around it ring by ring, and
// stops where the distance between positions alone is more than that of its worst candidate.
namespace nearest {

inline constexpr Index side = 4, cell_pixels = side * side;
inline constexpr Real farthest = std::numeric_limits<Real>::max();

/// The best candidates of one pixel so far, nearest first.
struct Candidates {
  Real distances[op::NearestNeighbours::max_k];
  std::int32_t nodes[op::NearestNeighbours::max_k];

  void offer(Real distance, std::int32_t node, Index k) {
    const auto beats = [&](Index i) {
      return distance < distances[i] || (distance == distances[i] && node < nodes[i]);
    };
    Index place = k - 1;
    if (!beats(place)) return;
    for (; place > 0 && beats(place - 1); --place) {
      distances[place] = distances[place - 1];
      nodes[place] = nodes[place - 1];
    }
    distances[place] = distance;
    nodes[place] = node;
  }
};

struct Search {
  Grid grid, cells;
  Index channels, k;
  Real feature_weight, position_weight;
  const Real* features;  ///< [cells][channels][cell_pixels]

  const Real* features_of(const Pixel& cell) const {
    return features + cells.index(cell.image, cell.y, cell.x) * channels * cell_pixels;
  }

  /// Offers a vector of the pixels of `other`, from `lane` on, to `count` pixels of `cell`, from `first` on.
  template <Index count>
  void compare(const Pixel& cell, Index first, const Pixel& other, Index lane, Candidates* best) const {
    const Real* ours = features_of(cell) + first;
    const Real* theirs = features_of(other) + lane;
    Value squares[count] = {};
    for (Index c = 0; c < channels * cell_pixels; c += cell_pixels) {
      const Value candidates = load(theirs + c);
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < count; ++i) {
        const Value apart = candidates - ours[c + i];
        squares[i] += apart * apart;
      }
    }
    const Value place = lane_numbers() + Real(lane);
    const Value row = __builtin_convertvector(__builtin_convertvector(place, Mask) >> 2, Value);
    for (Index i = 0; i < count; ++i) {
      const Index y = cell.y * side + (first + i) / side;
      const Index x = cell.x * side + (first + i) % side;
      const Value down = row + Real(other.y * side - y);
      const Value right = place - row * Real{side} + Real(other.x * side - x);
      Value distance = feature_weight * sqrt(squares[i]) + position_weight * sqrt(down * down + right * right);
      distance = finite(distance) ? distance : splat(farthest);
      Candidates& list = best[first + i];
      for (unsigned open = lanes_at_most(distance, splat(list.distances[k - 1])); open != 0; open &= open - 1) {
        const int hit = __builtin_ctz(open);
        const Index hit_y = other.y * side + (lane + hit) / side;
        const Index hit_x = other.x * side + (lane + hit) % side;
        if (!grid.contains(hit_y, hit_x) || (hit_y == y && hit_x == x)) continue;
        list.offer(distance[hit], std::int32_t(grid.index(cell.image, hit_y, hit_x)), k);
      }
    }
  }

  /// Whether two pixels that many rows and columns apart are too far for every list, even with equal features.
  bool out_of_reach(Index down, Index right, const Candidates* lists, Index count) const {
    const Real least = position_weight * std::sqrt(Real(down * down + right * right));
    return std::all_of(lists, lists + count, [&](const Candidates& list) { return list.distances[k - 1] < least; });
  }

  [[gnu::noinline]] void search_around(const Pixel& cell, Candidates* best) const {
    constexpr Index together = 8;  // pixels whose sums share the registers
    const auto gap = [](Index cells_apart) { return std::max<Index>(0, std::abs(cells_apart) * side - (side - 1)); };
    const Index rings = std::max({cell.y + 1, cells.height - cell.y, cell.x + 1, cells.width - cell.x});
    for (Index ring = 0; ring < rings && !out_of_reach(gap(ring), 0, best, cell_pixels); ++ring) {
      for (Index down = std::max(-ring, -cell.y); down <= std::min(ring, cells.height - 1 - cell.y); ++down) {
        for (Index right = -ring; right <= ring; right += std::abs(down) == ring ? 1 : 2 * ring) {
          const Pixel other{cell.image, cell.y + down, cell.x + right};
          for (Index first = 0; first < cell_pixels && cells.contains(other.y, other.x); first += together) {
            if (out_of_reach(gap(down), gap(right), best + first, together)) continue;
            for (Index lane = 0; lane < cell_pixels; lane += lanes) compare<together>(cell, first, other, lane, best);
          }
        }
      }
    }
  }
};

}  // namespace nearest

inline void compute(Target /*tag*/, const op::NearestNeighbours& call) {
  using namespace nearest;
  const Grid grid = Grid::of(call.x);
  const Grid cells{grid.images, ceil_div(grid.height, side), ceil_div(grid.width, side)};
  const Index channels = call.x.dim(3);
  const Index k = call.k;
  const auto node_of = [&](const Pixel& cell, Index i) {
    const Index y = cell.y * side + i / side;
    const Index x = cell.x * side + i % side;
    return grid.contains(y, x) ? grid.index(cell.image, y, x) : -1;
  };

  const Real* const x = call.x.data<Real>();
  const Buffer<Real> features(cells.pixels() * channels * cell_pixels);
  parallel_for(cells.pixels(), channels * cell_pixels, [&](Index begin, Index end) {
    for (Index at = begin * cell_pixels; at < end * cell_pixels; ++at) {
      const Real* from = x + std::max<Index>(0, node_of(cells.pixel(at / cell_pixels), at % cell_pixels)) * channels;
      Real* to = &features[at / cell_pixels * channels * cell_pixels + at % cell_pixels];
      for (Index c = 0; c < channels; ++c) to[c * cell_pixels] = from[c];
    }
  });

  const Search search{grid, cells, channels, k, Real(call.feature_weight), Real(call.position_weight), features.data()};
  auto* const neighbours = call.neighbours.data<std::int32_t>();
  thread_pool().run(cells.pixels(), [&](Index at) {
    const Pixel cell = cells.pixel(at);
    Candidates best[cell_pixels];
    for (Index i = 0; i < cell_pixels; ++i) {
      std::fill_n(best[i].distances, k, node_of(cell, i) < 0 ? -1 : farthest);  // beyond the edge nothing is wanted
      std::fill_n(best[i].nodes, k, std::numeric_limits<std::int32_t>::max());
    }
    search.search_around(cell, best);
    for (Index i = 0; i < cell_pixels; ++i) {
      if (const Index node = node_of(cell, i); node >= 0) std::copy_n(best[i].nodes, k, neighbours + node * k);
    }
  });
  auto* const offsets = call.offsets.data<std::int32_t>();
  for (Index node = 0; node <= grid.pixels(); ++node) offsets[node] = std::int32_t(node * k);
}

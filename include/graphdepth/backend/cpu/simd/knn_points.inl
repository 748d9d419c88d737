// Exact k nearest neighbours among points, by a k-d tree. A group of nearby queries walks it together. In many
// dimensions, where no box can be skipped, that is a brute-force search at the speed of a matrix product.
namespace nearest {

/// Every node halves its leaves at the median of its widest coordinate. Nodes are numbered in preorder.
class KdTree {
 public:
  explicit KdTree(const View& points)
      : x_(points.data<Real>()),
        count_(points.dim(0)),
        dims_(points.dim(1)),
        leaf_points_(dims_ <= 8 ? 32 : 256),
        keys_(count_),
        boxes_(2 * leaves() * 2 * dims_) {
    for (Index i = 0; i < count_; ++i) keys_[i].second = std::int32_t(i);
    split(0, 0, leaves());
  }

  Index leaves() const { return ceil_div(count_, leaf_points_); }
  /// Where a leaf's points start, in the tree's order.
  Index start_of(Index leaf) const { return std::min(leaf * leaf_points_, count_); }
  /// The last point stands in for those past the end.
  std::int32_t point_at(Index place) const { return keys_[std::min(place, count_ - 1)].second; }
  /// The lowest coordinates of a node's points, then the highest.
  Real* box_of(Index node) const { return &boxes_[node * 2 * dims_]; }

  /// Writes [dims][count] coordinates.
  void transpose(Index first, Index count, Real* to) const {
    for (Index i = 0; i < count; ++i) {
      const Real* const point = x_ + point_at(first + i) * dims_;
      for (Index c = 0; c < dims_; ++c) to[c * count + i] = point[c];
    }
  }

 private:
  [[gnu::noinline]] void split(Index node, Index first_leaf, Index last_leaf) {
    const Index first = start_of(first_leaf);
    const Index last = start_of(last_leaf);
    Real* const box = box_of(node);
    for (Index c = 0; c < dims_; c += lanes) {
      Value low = splat(farthest);
      Value high = -low;
      for (Index i = first; i < last; ++i) {
        const Value point = load(x_ + keys_[i].second * dims_ + c, dims_ - c);
        low = (finite(point) & (point < low)) ? point : low;
        high = (finite(point) & (point > high)) ? point : high;
      }
      store(box + c, low, dims_ - c);
      store(box + dims_ + c, high, dims_ - c);
    }
    if (last_leaf - first_leaf == 1) return;
    Index axis = 0;
    for (Index c = 1; c < dims_; ++c) axis = box[dims_ + c] - box[c] > box[dims_ + axis] - box[axis] ? c : axis;
    for (Index i = first; i < last; ++i) {
      const Real key = x_[keys_[i].second * dims_ + axis];
      keys_[i].first = is_finite(key) ? key : farthest;
    }
    const Index middle = (first_leaf + last_leaf) / 2;
    std::nth_element(&keys_[first], &keys_[start_of(middle)], keys_.data() + last);
    split(node + 1, first_leaf, middle);
    split(node + 2 * (middle - first_leaf), middle, last_leaf);
  }

  const Real* x_;
  Index count_, dims_, leaf_points_;
  Buffer<std::pair<Real, std::int32_t>> keys_;
  Buffer<Real> boxes_;
};

/// The search of one group of queries. Its distances are squared.
struct TreeSearch {
  /// Two vectors of queries share each coordinate that is broadcast, since a CPU broadcasts only one in a cycle.
  static constexpr Index vectors = 2, group = vectors * lanes, block = 4;

  const KdTree& tree;
  const Real* points;   ///< [blocks][dims][block], in the tree's order
  const Real* queries;  ///< [dims][group]
  Index dims, k;
  TopK best[vectors];
  Mask skipped[vectors];  ///< The point that each query must not find.

  /// A little less than the distances to a node's box, so that rounding never hides a tie.
  [[gnu::noinline]] void measure_box(Index node, Value* distances) const {
    const Real* const box = tree.box_of(node);
    for (Index v = 0; v < vectors; ++v) {
      Value squares{};
      for (Index c = 0; c < dims; ++c) {
        const Value query = load(queries + c * group + v * lanes);
        const Value below = box[c] - query;
        const Value above = query - box[dims + c];
        const Value apart = relu(below > above ? below : above);
        squares += apart * apart;
      }
      distances[v] = finite(squares) ? Real(0.999) * squares : Value{};
    }
  }

  GRAPHDEPTH_ELEMENT void scan(Index first, Index last) const {
    for (; first < last; first += block) {
      const Real* const candidates = points + first * dims;
      Value squares[block * vectors] = {};
      for (Index c = 0; c < dims; ++c) {
        GRAPHDEPTH_UNROLL
        for (Index i = 0; i < block * vectors; ++i) {
          const Value apart = load(queries + c * group + i % vectors * lanes) - candidates[c * block + i / vectors];
          squares[i] += apart * apart;
        }
      }
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < block * vectors; ++i) {
        const Value distance = finite(squares[i]) ? squares[i] : splat(farthest);
        if (best[i % vectors].may_take(distance, k) && first + i / vectors < last)
          consider(i % vectors, distance, first + i / vectors);
      }
    }
  }

  [[gnu::noinline]] void consider(Index v, Value distance, Index place) const {
    const Mask point = Mask{} + tree.point_at(place);
    const Mask itself = point == skipped[v];
    best[v].insert(itself ? splat(farthest) : distance, itself ? Mask{} + no_index : point, k);
  }

  [[gnu::noinline]] void visit(Index node, Index first_leaf, Index last_leaf) const {
    if (last_leaf - first_leaf == 1) return scan(tree.start_of(first_leaf), tree.start_of(last_leaf));
    const Index middle = (first_leaf + last_leaf) / 2;
    const Index children[] = {node + 1, node + 2 * (middle - first_leaf)};
    const Index bounds[] = {first_leaf, middle, last_leaf};
    Value distances[2][vectors];
    for (const Index child : {0, 1}) measure_box(children[child], distances[child]);
    const Value lead = distances[0][0] + distances[0][1] - distances[1][0] - distances[1][1];
    const Index nearer = across_lanes(Reduction::sum, lead) > 0 ? 1 : 0;
    for (const Index child : {nearer, 1 - nearer}) {
      if (best[0].may_take(distances[child][0], k) || best[1].may_take(distances[child][1], k))
        visit(children[child], bounds[child], bounds[child + 1]);
    }
  }
};

}  // namespace nearest

inline void compute(Target /*tag*/, const op::NearestPoints& call) {
  using namespace nearest;
  const Index count = call.queries.dim(0);
  const Index dims = call.points.dim(1);
  const Index k = call.neighbours.dim(1);
  const KdTree tree(call.points);
  constexpr Index group = TreeSearch::group, block = TreeSearch::block;
  const Buffer<Real> points(round_up(call.points.dim(0), block) * dims);
  for (Index first = 0; first < call.points.dim(0); first += block) tree.transpose(first, block, &points[first * dims]);
  const Real reach = call.radius > 0 ? Real(std::min<double>(call.radius * call.radius, farthest)) : farthest;

  const auto search = [&](const KdTree& queries) {
    auto* const neighbours = call.neighbours.data<std::int32_t>();
    parallel_for(ceil_div(count, group), 64 * group * (k + dims), [&](Index begin, Index end) {
      Real* const scratch = task_scratch<Real>((dims + 2 * k) * group);
      TreeSearch walk{tree, points.data(), scratch, dims, k, {}, {}};
      for (Index first = begin * group; first < end * group; first += group) {
        queries.transpose(first, group, scratch);
        for (Index v = 0; v < TreeSearch::vectors; ++v) {
          Real* const lists = scratch + dims * group + v * 2 * k * lanes;
          walk.best[v] = {reinterpret_cast<Value*>(lists), reinterpret_cast<Mask*>(lists + k * lanes)};
          for (Index place = 0; place < k; ++place) {
            walk.best[v].distances[place] = splat(reach);
            walk.best[v].nodes[place] = Mask{} + (call.radius > 0 ? -1 : no_index);
          }
          for (Index i = 0; i < lanes; ++i)
            walk.skipped[v][i] = call.skips_self ? queries.point_at(first + v * lanes + i) : -1;
        }
        walk.visit(0, 0, tree.leaves());
        for (Index i = 0; i < std::min(group, count - first); ++i) {
          std::int32_t* const list = neighbours + queries.point_at(first + i) * k;
          for (Index place = 0; place < k; ++place)
            list[place] = std::int32_t(call.first_point + walk.best[i / lanes].nodes[place][i % lanes]);
        }
      }
    });
  };
  if (call.queries.data() == call.points.data() && count == call.points.dim(0)) {
    search(tree);
  } else {
    search(KdTree(call.queries));
  }
  auto* const offsets = call.offsets.data<std::int32_t>();
  for (Index query = 0; query <= count; ++query) offsets[query] = std::int32_t(call.first_entry + query * k);
}

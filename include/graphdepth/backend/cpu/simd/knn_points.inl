// Exact k nearest neighbours among points, by a k-d tree. A vector of nearby queries walks it together. In many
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
        low = finite(point) & (point < low) ? point : low;
        high = finite(point) & (point > high) ? point : high;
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

/// The search of one vector of queries. Its distances are squared.
struct TreeSearch {
  const KdTree& tree;
  const Real* points;   ///< [blocks][dims][together], in the tree's order
  const Real* queries;  ///< [dims][lanes]
  Index dims, k;
  TopK best;
  Mask skipped;  ///< The point that each query must not find.

  /// A little less than the distance to a node's box, so that rounding never hides a tie.
  GRAPHDEPTH_ELEMENT Value distance_to(Index node) const {
    const Real* const box = tree.box_of(node);
    Value squares{};
    for (Index c = 0; c < dims; ++c) {
      const Value query = load(queries + c * lanes);
      const Value below = box[c] - query;
      const Value above = query - box[dims + c];
      const Value apart = relu(below > above ? below : above);
      squares += apart * apart;
    }
    return finite(squares) ? Real(0.999) * squares : Value{};
  }

  GRAPHDEPTH_ELEMENT void scan(Index first, Index last) const {
    for (; first < last; first += together) {
      const Real* const block = points + first * dims;
      Value squares[together] = {};
      for (Index c = 0; c < dims; ++c) {
        const Value query = load(queries + c * lanes);
        GRAPHDEPTH_UNROLL
        for (Index i = 0; i < together; ++i) {
          const Value apart = query - block[c * together + i];
          squares[i] += apart * apart;
        }
      }
      GRAPHDEPTH_UNROLL
      for (Index i = 0; i < together; ++i) {
        const Value distance = finite(squares[i]) ? squares[i] : splat(farthest);
        if (best.may_take(distance, k) && first + i < last) consider(distance, first + i);
      }
    }
  }

  [[gnu::noinline]] void consider(Value distance, Index place) const {
    const Mask point = Mask{} + tree.point_at(place);
    best.insert(point == skipped ? splat(farthest) : distance, point == skipped ? Mask{} + no_index : point, k);
  }

  [[gnu::noinline]] void visit(Index node, Index first_leaf, Index last_leaf) const {
    if (last_leaf - first_leaf == 1) return scan(tree.start_of(first_leaf), tree.start_of(last_leaf));
    const Index middle = (first_leaf + last_leaf) / 2;
    const Index children[] = {node + 1, node + 2 * (middle - first_leaf)};
    const Index bounds[] = {first_leaf, middle, last_leaf};
    const Value distances[] = {distance_to(children[0]), distance_to(children[1])};
    const Index nearer = across_lanes(Reduction::sum, distances[0] - distances[1]) > 0 ? 1 : 0;
    for (const Index child : {nearer, 1 - nearer}) {
      if (best.may_take(distances[child], k)) visit(children[child], bounds[child], bounds[child + 1]);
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
  const Index blocks = ceil_div(call.points.dim(0), together);
  const Buffer<Real> points(blocks * dims * together);
  for (Index block = 0; block < blocks; ++block)
    tree.transpose(block * together, together, &points[block * dims * together]);

  const auto search = [&](const KdTree& queries) {
    auto* const neighbours = call.neighbours.data<std::int32_t>();
    parallel_for(ceil_div(count, lanes), 64 * lanes * (k + dims), [&](Index begin, Index end) {
      Real* const scratch = task_scratch<Real>((2 * k + dims) * lanes);
      const TopK best{reinterpret_cast<Value*>(scratch), reinterpret_cast<Mask*>(scratch + k * lanes)};
      for (Index first = begin * lanes; first < end * lanes; first += lanes) {
        queries.transpose(first, lanes, scratch + 2 * k * lanes);
        Mask skipped = Mask{} - 1;
        for (Index i = 0; i < lanes && call.skips_self; ++i) skipped[i] = queries.point_at(first + i);
        for (Index place = 0; place < k; ++place) {
          best.distances[place] =
              splat(call.radius > 0 ? Real(std::min<double>(call.radius * call.radius, farthest)) : farthest);
          best.nodes[place] = Mask{} + (call.radius > 0 ? -1 : no_index);
        }
        TreeSearch{tree, points.data(), scratch + 2 * k * lanes, dims, k, best, skipped}.visit(0, 0, tree.leaves());
        for (Index i = 0; i < std::min(lanes, count - first); ++i) {
          std::int32_t* const list = neighbours + queries.point_at(first + i) * k;
          for (Index place = 0; place < k; ++place) list[place] = std::int32_t(call.first_point + best.nodes[place][i]);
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

#include <algorithm>
#include <numeric>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

using Lists = std::vector<std::vector<Index>>;

Array int32s(const std::vector<Index>& values) {
  return Array::exactly(DType::int32, {std::ssize(values)}, {values.begin(), values.end()});
}

/// With isolated nodes, self-loops, repeated edges and one node that is a source of nearly all.
Lists random_lists(Trial& trial, Index rows, Index nodes) {
  Lists lists(rows);
  for (Index row = 0; row < rows && nodes > 0; ++row) {
    const Index degree = trial.one_of({0, 1, 2, 5, 5, 40});
    for (Index i = 0; i < degree; ++i) {
      lists[row].push_back(
          trial.one_of({row % nodes, nodes / 2, trial.random.below(nodes), trial.random.below(nodes)}));
    }
  }
  return lists;
}

void check_grid_mean(Trial& trial, const op::PixelGrid& grid, bool append_self) {
  const Index channels = trial.channels();
  const Index width = append_self ? 2 * channels : channels;
  const Array x = trial.uniform({trial.between(1, 3), grid.nodes(), channels});
  const Array dy = trial.uniform(x.shape.with(2, width));
  Lists lists(grid.nodes());
  for (Index a = 0; a < grid.nodes(); ++a) {
    for (Index b = 0; b < grid.nodes(); ++b) {
      const Index down = std::abs(a / grid.width - b / grid.width);
      const Index across = std::abs(a % grid.width - b % grid.width);
      if ((grid.diagonals ? std::max(down, across) : down + across) == 1) lists[a].push_back(b);
    }
  }
  Array y(x.type, dy.shape);
  Array dx(x.type, x.shape);
  for (Index i = 0; i < x.size(); ++i) {
    const Index row = i / channels;
    const Index node = row % grid.nodes();
    const Index to = row * width + i % channels;
    const auto degree = static_cast<double>(lists[node].size());
    for (const Index neighbour : lists[node]) {
      const Index from = i + (neighbour - node) * channels;
      y[to] += x[from] / degree;
      dx[from] += dy[to] / degree;
    }
    if (!append_self) continue;
    y[to + channels] = Rounded::exact(x[i].value);
    dx[i] += dy[to + channels];
  }
  trial.check(text("a grid of width ", grid.width, ", ", x.shape, " to ", y.shape), [&](Stage& stage) {
    stage.run(op::GridMean{grid, stage.in(x), stage.out("y", y), append_self});
    stage.run(op::GridMeanGradient{grid, stage.in(dy), stage.out("dx", dx), append_self});
  });
}

/// Lists as a sparse matrix, with its entries numbered from the last.
struct ListedMatrix {
  Lists lists;
  Index columns;
  Array offsets = int32s({}), neighbours = offsets, numbers = offsets;
  bool is_implicit;  ///< Whether it leaves out the arrays that only count up, and numbers its entries in order.

  ListedMatrix(Lists rows, Index column_count, bool implicit = false)
      : lists(std::move(rows)), columns(column_count), is_implicit(implicit) {
    std::vector<Index> starts{0};
    std::vector<Index> all;
    for (const std::vector<Index>& list : lists) {
      all.insert(all.end(), list.begin(), list.end());
      starts.push_back(std::ssize(all));
    }
    offsets = int32s(starts);
    neighbours = int32s(all);
    std::iota(all.begin(), all.end(), 0);
    if (!is_implicit) std::ranges::reverse(all);
    numbers = int32s(all);
  }

  Index nodes() const { return std::ssize(lists); }
  Index entries() const { return neighbours.size(); }
  op::Csr on(Stage& stage) const {
    const auto placed = [&](const Array& indices) {
      bool counts_up = is_implicit;
      for (Index i = 0; i < indices.size(); ++i) counts_up = counts_up && indices[i].value == double(i);
      return counts_up ? View() : stage.in(indices);
    };
    return {entries(), placed(offsets), placed(neighbours), placed(numbers)};
  }

  /// Calls `visit(row, column, number, whether it is its row's first)`.
  void for_each_entry(const std::function<void(Index, Index, Index, bool)>& visit) const {
    Index at = 0;
    for (Index row = 0; row < nodes(); ++row) {
      for (const Index& column : lists[row])
        visit(row, column, Index(numbers[at++].value), &column == lists[row].data());
    }
  }
};

void check_matrices(const std::function<void(Trial&, const ListedMatrix&)>& check) {
  for (Trial& trial : trials()) {
    for (const Shape& size : {Shape{1, 1}, {3, 0}, {2, 9}, {7, 7}, {33, 5}, {90, 120}}) {
      check(trial, ListedMatrix(random_lists(trial, size[0], size[1]), size[1]));
    }
    Lists hubs;  // A GPU reduces long rows in chunks of 128 entries.
    for (const Index degree : {128, 0, 127, 1, 129, 3, 700, 0}) {
      for (Index& column : hubs.emplace_back(degree)) column = trial.random.below(50);
    }
    check(trial, ListedMatrix(hubs, 50));
    Lists one_each(200);
    for (std::vector<Index>& list : one_each) list = {trial.random.below(9)};
    check(trial, ListedMatrix(one_each, 9, true));
    check(trial, ListedMatrix({{0, 1}, {}, {2, 3, 4}}, 5, true));
  }
}

enum class Scale : std::uint8_t { none, weights, row_mean, column_mean };

void check_aggregate(Trial& trial, const ListedMatrix& matrix, Reduction reduction, Scale scale) {
  const Index heads = trial.between(1, 3);
  const Index width = trial.one_of({1, 3, 8, 17, 32, 75});
  const Index channels = heads * width;
  Array x = trial.uniform({matrix.columns, heads, width});
  if (x.size() > 2) x[trial.random.below(x.size())] = not_a_number;
  const Array weights = trial.uniform(acc_type(trial.type), {matrix.entries(), heads});
  std::vector<Index> column_starts(matrix.columns + 1);
  for (const Rounded& column : matrix.neighbours.values) ++column_starts[Index(column.value) + 1];
  const std::vector<Index> column_sizes(column_starts.begin() + 1, column_starts.end());
  std::partial_sum(column_starts.begin(), column_starts.end(), column_starts.begin());
  const Array column_offsets = int32s(column_starts);
  const bool weighted = scale == Scale::weights;
  Array y(x.type, {matrix.nodes(), heads, width});
  matrix.for_each_entry([&](Index row, Index column, Index number, bool first) {
    for (Index i = 0; i < channels; ++i) {
      Rounded& total = y[row * channels + i];
      Rounded term = x[column * channels + i] * (weighted ? weights[number * heads + i / width] : 1);
      if (scale == Scale::row_mean) term = term / double(matrix.lists[row].size());
      if (scale == Scale::column_mean) term = term / double(column_sizes[column]);
      const bool wins = reduction == Reduction::max ? term.value > total.value : term.value < total.value;
      if (reduction == Reduction::sum) {
        total += term;
      } else if (first || wins || std::isnan(term.value)) {
        total = Rounded::exact(term.value);
      }
    }
  });
  trial.check(text("reduction ", static_cast<int>(reduction), " of ", x.shape, " to ", y.shape), [&](Stage& stage) {
    stage.run(op::Aggregate{reduction, matrix.on(stage), stage.in(x), weighted ? stage.in(weights) : View(),
                            stage.out("y", y), scale == Scale::row_mean,
                            scale == Scale::column_mean ? stage.in(column_offsets) : View()});
  });
}

}  // namespace

TEST_CASE("Aggregate sums with each scale, finds extremes, and gives zero for an empty row") {
  check_matrices([](Trial& trial, const ListedMatrix& matrix) {
    for (const Scale scale : {Scale::weights, Scale::row_mean, Scale::column_mean})
      check_aggregate(trial, matrix, Reduction::sum, scale);
    for (const Reduction reduction : {Reduction::sum, Reduction::max, Reduction::min}) {
      check_aggregate(trial, matrix, reduction, Scale::none);
    }
  });
}

TEST_CASE("Sddmm gives a dot product for each entry and head") {
  check_matrices([](Trial& trial, const ListedMatrix& matrix) {
    if (matrix.entries() == 0 || matrix.entries() == matrix.nodes()) return;
    const Index heads = trial.between(1, 3);
    const Index width = trial.channels();
    const Array a = trial.uniform({matrix.nodes(), heads, width});
    const Array b = trial.uniform({matrix.columns, heads, width});
    Array y(acc_type(a.type), {matrix.entries(), heads});
    matrix.for_each_entry([&](Index row, Index column, Index number, bool /*first*/) {
      for (Index i = 0; i < heads * width; ++i) {
        y[number * heads + i / width] += a[row * heads * width + i] * b[column * heads * width + i];
      }
    });
    trial.check(text(a.shape, " with ", b.shape), [&](Stage& stage) {
      stage.run(op::Sddmm{matrix.on(stage), stage.in(a), stage.in(b), stage.out("y", y)});
    });
  });
}

TEST_CASE("AggregateTies counts, and sums over, the entries whose values are equal") {
  check_matrices([](Trial& trial, const ListedMatrix& matrix) {
    const Index channels = trial.channels();
    const Array own = trial.among({matrix.nodes(), channels}, {0, 1, 2, not_a_number});
    const Array other = trial.among({matrix.columns, channels}, {0, 1, 2, not_a_number});
    const Array x = trial.uniform(other.shape);
    Array counts(x.type, own.shape);
    Array sums(x.type, own.shape);
    matrix.for_each_entry([&](Index row, Index column, Index /*number*/, bool /*first*/) {
      for (Index i = 0; i < channels; ++i) {
        if (own[row * channels + i].value != other[column * channels + i].value) continue;
        ++counts[row * channels + i].value;
        sums[row * channels + i] += x[column * channels + i];
      }
    });
    trial.check(text(own.shape, " against ", other.shape), [&](Stage& stage) {
      op::AggregateTies call{matrix.on(stage), stage.in(own), stage.in(other), {}, stage.out("counts", counts)};
      stage.run(call);
      call.x = stage.in(x);
      call.y = stage.out("sums", sums);
      stage.run(call);
    });
  });
}

TEST_CASE("DropoutMask follows one stream of random numbers through its calls") {
  for (Trial& trial : trials()) {
    for (const double probability : {0.0, 0.25, 0.9}) {
      const Index seed = trial.between(0, 1000);
      Random random(seed);
      std::vector<Array> masks = {{trial.type, {3, 7}}, {trial.type, {9001}}};
      for (Array& mask : masks) {
        for (Rounded& factor : mask.values) {
          factor = random.uniform() < probability ? Rounded() : 1 / (1 - Rounded(probability));
        }
      }
      const Array before = Array::exactly(DType::int64, {}, {static_cast<double>(seed)});
      const Array after(DType::int64, {}, Rounded::unspecified());
      trial.check(text("a probability of ", probability), [&](Stage& stage) {
        const View state = stage.in_out("state", before, after);
        for (const Array& mask : masks) stage.run(op::DropoutMask{state, stage.out("mask", mask), probability});
      });
    }
  }
}

TEST_CASE("GridMean and its gradient match the mean over each pixel's neighbours") {
  for (Trial& trial : trials()) {
    for (const bool diagonals : {false, true}) {
      for (const Shape& size : {Shape{1, 1}, {1, 6}, {5, 1}, {2, 2}, {3, 4}, {7, 5}, {15, 20}}) {
        for (const bool append_self : {false, true}) check_grid_mean(trial, {size[0], size[1], diagonals}, append_self);
      }
    }
  }
}

TEST_CASE("CsrToCoo lists each entry's row, and CooToCsr sorts entries stably") {
  Trial trial = trials().front();
  for (const Index nodes : {1, 7, 300, 4200}) {
    const ListedMatrix matrix(nodes > 1 ? random_lists(trial, nodes, nodes) : Lists(4), nodes);
    std::vector<Index> rows;
    Lists readers(nodes);
    Lists positions(nodes);
    matrix.for_each_entry([&](Index row, Index column, Index /*number*/, bool /*first*/) {
      readers[column].push_back(row);
      positions[column].push_back(std::ssize(rows));
      rows.push_back(row);
    });
    const Array expanded = int32s(rows);
    const ListedMatrix transposed(readers, nodes);
    const ListedMatrix order(positions, matrix.entries());
    trial.check(text(nodes, " nodes"), [&](Stage& stage) {
      if (!rows.empty()) stage.run(op::CsrToCoo{stage.in(matrix.offsets), stage.out("rows", expanded)});
      stage.run(op::CooToCsr{stage.in(matrix.neighbours),
                             stage.in(expanded),
                             {matrix.entries(), stage.out("offsets", transposed.offsets),
                              stage.out("columns", transposed.neighbours), stage.out("ids", order.neighbours)}});
    });
  }
}

TEST_CASE("AddSelfLoops ends each row with its diagonal, and masks the old entries there") {
  Trial trial = trials().front();
  for (const Shape& size : {Shape{1, 1}, {3, 0}, {2, 9}, {33, 5}, {300, 300}}) {
    const ListedMatrix matrix(random_lists(trial, size[0], size[1]), size[1]);
    const Index loops = std::min(size[0], size[1]);
    const bool keeps_last_loop = trial.coin();
    Lists columns = matrix.lists;
    Lists origins(size[0]);
    std::vector<Index> loop_origins(size[0]);
    std::iota(loop_origins.begin(), loop_origins.end(), matrix.entries());
    matrix.for_each_entry([&](Index row, Index column, Index number, bool /*first*/) {
      origins[row].push_back(number);
      if (row == column && keeps_last_loop) loop_origins[row] = number;
    });
    std::vector<double> counts;
    for (Index row = 0; row < size[0]; ++row) {
      for (const Index column : columns[row]) counts.push_back(column != row ? 1 : 0);
      if (row >= loops) continue;
      columns[row].push_back(row);
      origins[row].push_back(loop_origins[row]);
      counts.push_back(1);
    }
    const ListedMatrix looped(columns, size[1]);
    const ListedMatrix traced(origins, 0);
    const Array mask = Array::exactly(DType::float32, {looped.entries()}, counts);
    trial.check(text(size), [&](Stage& stage) {
      stage.run(op::AddSelfLoops{matrix.on(stage), loops, keeps_last_loop, stage.out("offsets", looped.offsets),
                                 stage.out("columns", looped.neighbours), stage.out("origins", traced.neighbours),
                                 stage.out("mask", mask)});
    });
  }
}

}  // namespace graphdepth::testing

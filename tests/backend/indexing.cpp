#include <algorithm>
#include <numeric>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

/// [outer, count, inner]. The last ones are enough work for several threads.
const std::vector<Shape> indexed_shapes = {{1, 1, 1},  {1, 7, 1},    {3, 5, 2},    {2, 130, 1},
                                           {5, 9, 33}, {1, 4200, 1}, {1, 120, 300}};

/// The trial's type, and int64 for one of the trials.
std::vector<DType> summed_types(const Trial& trial) {
  return trial.type == DType::float32 ? std::vector{trial.type, DType::int64} : std::vector{trial.type};
}

/// Calls `visit(picked, other)` with the offsets of each picked element in [outer, count, inner] and in `picks`.
void for_each_pick(const Array& index, const Shape& picks, Index count,
                   const std::function<void(Index, Index)>& visit) {
  const Index inner = picks[2];
  const Index rows = picks[1];
  for (Index at = 0, size = picks.elements(); at < size; ++at) {
    const auto row = Index(index[index.shape.rank() == 1 ? at / inner % rows : at].value);
    visit((at / inner / rows * count + row) * inner + at % inner, at);
  }
}

void check_argsort(const Trial& trial, const Array& x, Index k, bool descending) {
  const Index count = x.shape[1];
  Array indices(DType::int64, x.shape.with(1, k));
  for (Index row = 0; row < x.shape[0]; ++row) {
    std::vector<Index> order(count);
    std::iota(order.begin(), order.end(), 0);
    const auto below = [&](Index a, Index b) {
      const double first = x[row * count + a].value;
      const double second = x[row * count + b].value;
      return first < second || (!std::isnan(first) && std::isnan(second));
    };
    std::ranges::sort(order,
                      [&](Index a, Index b) { return below(a, b) || below(b, a) ? below(a, b) != descending : a < b; });
    for (Index i = 0; i < k; ++i) indices[row * k + i] = Rounded::exact(double(order[i]));
  }
  trial.check(text("the first ", k, " of ", x.type, x.shape, descending ? ", descending" : ""),
              [&](Stage& stage) { stage.run(op::Argsort{stage.in(x), stage.out("indices", indices), descending}); });
}

}  // namespace

TEST_CASE("Gather and ScatterAdd pick elements or whole rows") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : indexed_shapes) {
      for (const bool whole_rows : {false, true}) {
        const Shape picks = shape.with(1, trial.between(1, std::min<Index>(2 * shape[1], 150)));
        const Array index =
            trial.uniform(DType::int64, whole_rows ? Shape{picks[1]} : picks, 0, double(shape[1]) - 0.01);
        for (const DType type : summed_types(trial)) {
          const Array x = trial.uniform(type, shape, -99, 99);
          const Array source = trial.uniform(type, picks, -99, 99);
          const bool has_base = trial.coin();
          Array gathered(type, picks);
          Array sums = has_base ? x : Array(type, shape);
          for_each_pick(index, picks, shape[1], [&](Index picked, Index other) {
            gathered[other] = Rounded::exact(x[picked].value);
            sums[picked] += source[other];
          });
          if (!is_floating(type)) sums = sums.exact();
          trial.check(text(type, shape, " at ", index.shape), [&](Stage& stage) {
            const View base = stage.in(x);
            const View places = stage.in(index);
            stage.run(op::Gather{base, places, stage.out("gathered", gathered)});
            stage.run(op::ScatterAdd{stage.in(source), places, has_base ? base : View(), stage.out("sums", sums)});
          });
        }
      }
    }
  }
}

TEST_CASE("An index out of range is refused, and the device works on") {
  for (const TestDevice& tested : devices_under_test()) {
    const Array x(tested.types[0], {1, 3, 2});
    for (const double bad : {-1.0, 3.0, 0x1p32, -0x1p63}) {
      for (const Shape& shape : {Shape{3}, Shape{1, 3, 2}}) {
        const Array index = Array::exactly(DType::int64, shape, {0, 2, bad, 1, 1, 1});
        const std::string message = text("index ", Index(bad), " is out of range for an axis of size 3");
        Stage stage(tested.device, false);
        const auto run = [&](const auto& call) {
          stage.run(call);
          tested.device.backend().synchronize();
        };
        CHECK_THROWS_WITH(run(op::Gather{stage.in(x), stage.in(index), stage.in_out("y", x, x)}), message.c_str());
        CHECK_THROWS_WITH(run(op::ScatterAdd{stage.in(x), stage.in(index), {}, stage.in_out("y", x, x)}),
                          message.c_str());
        CHECK(stage.first_fault(stage.download()) == "");
      }
    }
  }
}

TEST_CASE("Cumsum adds along the middle axis") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : indexed_shapes) {
      for (const DType type : summed_types(trial)) {
        const Array x = trial.uniform(type, shape, -9, 9);
        Array y = x;
        for (Index at = 0; at < y.size(); ++at) {
          if (at / shape[2] % shape[1] > 0) y[at] += y[at - shape[2]];
        }
        if (!is_floating(type)) y = y.exact();
        trial.check(text(type, shape), [&](Stage& stage) { stage.run(op::Cumsum{stage.in(x), stage.out("y", y)}); });
      }
    }
  }
}

TEST_CASE("Argsort is stable for any count and k, with NaN the largest") {
  for (Trial& trial : trials()) {
    if (trial.type != acc_type(trial.type)) continue;
    for (const Index count : {1, 2, 16, 17, 128, 129, 700}) {
      for (const Index k : {Index{1}, std::min<Index>(count, 3), trial.between(1, count), count}) {
        const Shape shape{trial.between(1, 4), count};
        check_argsort(trial,
                      trial.among(shape, {0, -0.0, 1, -1, 1e-30, infinity, -infinity, not_a_number, -not_a_number}), k,
                      trial.coin());
        for (const DType type : summed_types(trial))
          check_argsort(trial, trial.uniform(type, shape, -1e12, 1e12), k, trial.coin());
      }
    }
  }
}

}  // namespace graphdepth::testing

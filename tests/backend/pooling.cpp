#include <algorithm>

#include "backend/taps.hpp"
#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

/// Calls visit(element of y, tap, element of x).
template <class Visit>
void for_each_pooled(const Shape& x, const Window& window, Visit visit) {
  const Index channels = x[3];
  for_each_tap(x, window, [&](Index to, Index tap, Index from) {
    for (Index c = 0; c < channels; ++c) visit(to * channels + c, static_cast<double>(tap), from * channels + c);
  });
}

void check_max_pool(Trial& trial, const Array& x, const Window& window) {
  const Array dy = trial.uniform(windowed_shape(x.shape, window, x.shape[3]));
  Array y(x.type, dy.shape);
  Array argmax(DType::uint8, dy.shape, Rounded::unspecified());
  for_each_pooled(x.shape, window, [&](Index to, double tap, Index from) {
    if (argmax[to].is_specified() && !std::isnan(x[from].value) && !(x[from].value > y[to].value)) return;
    y[to] = Rounded::exact(x[from].value);
    argmax[to] = Rounded::exact(tap);
  });
  Array dx(x.type, x.shape);
  for_each_pooled(x.shape, window, [&](Index to, double tap, Index from) {
    if (argmax[to].value == tap) dx[from] += dy[to];
  });
  trial.check(text("max pool of ", x.shape, " with ", describe(window)), [&](Stage& stage) {
    stage.run(op::Pool{Pooling::max, stage.in(x), stage.out("y", y), stage.out("winner", argmax), window});
    stage.run(op::Pool{Pooling::max, stage.in(x), stage.out("y without winners", y), {}, window});
    stage.run(op::PoolGradient{Pooling::max, stage.in(dy), stage.in(argmax), stage.out("dx", dx), window});
  });
}

void check_average_pool(Trial& trial, const Array& x, const Window& window) {
  const Array dy = trial.uniform(windowed_shape(x.shape, window, x.shape[3]));
  const auto taps = static_cast<double>(window.taps());
  Array y(x.type, dy.shape);
  Array dx(x.type, x.shape);
  for_each_pooled(x.shape, window, [&](Index to, double, Index from) {
    y[to] += x[from] / taps;
    dx[from] += dy[to] / taps;
  });
  trial.check(text("average pool of ", x.shape, " with ", describe(window)), [&](Stage& stage) {
    stage.run(op::Pool{Pooling::average, stage.in(x), stage.out("y", y), {}, window});
    stage.run(op::PoolGradient{Pooling::average, stage.in(dy), {}, stage.out("dx", dx), window});
  });
}

void check_pools(Trial& trial, const Shape& shape, const Window& window) {
  check_average_pool(trial, trial.uniform(shape), window);
  check_max_pool(trial, trial.uniform(shape, -2, -1), window);
  check_max_pool(trial, trial.among(shape, {-infinity, -infinity, -infinity, -1, -1, 0, 0, 2, not_a_number}), window);
}

}  // namespace

TEST_CASE("Pools and their gradients match, with ties, NaN and padding") {
  for (Trial& trial : trials()) {
    const auto slide = [&] {
      const Index size = trial.between(1, 4);
      return WindowAxis{size, trial.between(1, 3), trial.between(0, size / 2)};
    };
    const auto extent = [&](const WindowAxis& along) {
      return std::max<Index>(1, along.size - 2 * along.padding) + trial.between(0, 5);
    };
    for (int repeat = 0; repeat < 16; ++repeat) {
      const Window window{slide(), slide()};
      check_pools(trial, {trial.between(1, 2), extent(window.rows), extent(window.columns), trial.channels()}, window);
    }
    const Window stem{{3, 2, 1}, {3, 2, 1}};
    check_pools(trial, {1, 1, 1, 3}, stem);
    check_pools(trial, {2, 21, 26, 64}, stem);
    check_pools(trial, {1, 15, 16, 3}, {{15}, {15}});
  }
}

}  // namespace graphdepth::testing

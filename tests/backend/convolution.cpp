#include <algorithm>

#include "backend/taps.hpp"
#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

constexpr Window square(Index size, Index stride, Index padding) {
  return {{size, stride, padding}, {size, stride, padding}};
}

/// Random operands of one convolution, and its results in all three directions.
struct Convolution {
  Window window;
  Array x, weight, dy, y, dx, dweight;

  Convolution(Trial& trial, const Shape& input, const Array& filter, const Window& slides)
      : window(slides),
        x(trial.uniform(input)),
        weight(filter),
        dy(trial.uniform(windowed_shape(input, window, filter.shape[0]))),
        y(trial.type, dy.shape),
        dx(trial.type, input),
        dweight(trial.type, filter.shape) {
    const Index inputs = input[3];
    const Index outputs = filter.shape[0];
    for_each_tap(input, window, [&](Index to, Index tap, Index from) {
      for (Index output = 0; output < outputs; ++output) {
        add_products(to * outputs + output, (output * window.taps() + tap) * inputs, from * inputs, inputs);
      }
    });
    allow_for_rounding(y, x, weight, inputs * window.taps());
    allow_for_rounding(dx, dy, weight, outputs * window.taps());
    allow_for_rounding(dweight, x, dy, dy.size() / outputs);
  }

  std::string description() const { return text(x.shape, " to ", y.shape, " with ", describe(window)); }

 private:
  void add_products(Index result, Index first_weight, Index first_input, Index inputs) {
    const double gradient = dy[result].value;
    double sum = 0;
    for (Index i = 0; i < inputs; ++i) {
      sum += x[first_input + i].value * weight[first_weight + i].value;
      dx[first_input + i].value += gradient * weight[first_weight + i].value;
      dweight[first_weight + i].value += gradient * x[first_input + i].value;
    }
    y[result].value += sum;
  }

  // From the operands' norms, since Winograd's transforms spread each product's error over a whole tile. Summing in
  // order loses `terms` roundings of a typical product, and the transforms some tens of a typical result.
  void allow_for_rounding(Array& result, const Array& a, const Array& b, Index terms) const {
    const bool winograd = window.rows.size == 3 && window.columns.size == 3;
    const auto count = static_cast<double>(terms);
    const double deviation =
        a.root_mean_square() * b.root_mean_square() * (count + (winograd ? 50 : 2) * std::sqrt(count));
    for (Rounded& number : result.values) number.variance = deviation * deviation;
  }
};

Array random_filter(Trial& trial, Index outputs, const Window& window, Index inputs) {
  return trial.uniform({outputs, window.rows.size, window.columns.size, inputs});
}

/// A device may store the products' sum before it adds to it.
Array plus(Array sum, const Array& addend) {
  const double stored_roundings = roundoff(sum.type) / roundoff(acc_type(sum.type)) / 4;
  for (Index i = 0; i < sum.size(); ++i) {
    sum[i].variance += std::pow(stored_roundings * sum[i].value, 2);
    sum[i] += addend[i % addend.size()];
  }
  return sum;
}

enum class Residual : std::uint8_t { none, separate, in_place };

struct Variant {
  bool bias = false;
  Residual residual = Residual::none;
  bool relu = false, prepared = false;
};

View shape_only(const Stage& stage, const Array& array) {
  return View::over(nullptr, stage.device(), array.type, array.shape);
}

void check_forward(Trial& trial, const Convolution& problem, const Variant& variant) {
  const Array bias = trial.uniform({problem.y.shape[3]});
  const Array residual = trial.uniform(problem.y.shape);
  Array y = variant.bias ? plus(problem.y, bias) : problem.y;
  if (variant.residual != Residual::none) y = plus(y, residual);
  if (variant.relu) std::ranges::transform(y.values, y.values.begin(), relu);

  const std::string options = text(", bias ", variant.bias, ", residual ", static_cast<int>(variant.residual),
                                   ", ReLU ", variant.relu, ", prepared ", variant.prepared);
  trial.check(problem.description() + options, [&](Stage& stage) {
    op::Conv2d call{.x = stage.in(problem.x),
                    .weight = stage.in(problem.weight),
                    .bias = variant.bias ? stage.in(bias) : View(),
                    .y = variant.residual == Residual::in_place ? stage.in_out("y", residual, y) : stage.out("y", y),
                    .window = problem.window,
                    .relu = variant.relu};
    if (variant.residual != Residual::none) {
      call.residual = variant.residual == Residual::in_place ? call.y : stage.in(residual);
    }
    if (variant.prepared) {
      call.prepared = stage.device().backend().prepare(call.weight);
      call.weight = shape_only(stage, problem.weight);
    }
    stage.run(call);
  });
}

void check_backward(Trial& trial, const Convolution& problem) {
  const Array earlier = trial.uniform(problem.dx.shape);
  const Array accumulated = plus(problem.dx, earlier);
  trial.check(problem.description(), [&](Stage& stage) {
    const View dy = stage.in(problem.dy);
    const View weight = stage.in(problem.weight);
    stage.run(op::Conv2dInputGradient{dy, weight, stage.out("dx", problem.dx), problem.window});
    stage.run(op::Conv2dInputGradient{dy, weight, stage.in_out("accumulated dx", earlier, accumulated), problem.window,
                                      true});
    stage.run(op::Conv2dWeightGradient{stage.in(problem.x), dy, stage.out("dweight", problem.dweight), problem.window});
  });
}

void check_convolution(Trial& trial, const Shape& input, Index outputs, const Window& window) {
  const Convolution problem(trial, input, random_filter(trial, outputs, window, input[3]), window);
  // Two opposite variants, so that every shape sees each option both on and off.
  const Variant first{trial.coin(), Residual::none, trial.coin(), trial.coin()};
  check_forward(trial, problem, first);
  check_forward(trial, problem,
                {!first.bias, trial.coin() ? Residual::separate : Residual::in_place, !first.relu, !first.prepared});
  check_backward(trial, problem);
}

struct Layer {
  Shape input;
  Index outputs;
  Window window;
};

void check_layers(const std::vector<Layer>& layers) {
  for (Trial& trial : trials()) {
    for (const Layer& layer : layers) check_convolution(trial, layer.input, layer.outputs, layer.window);
  }
}

}  // namespace

TEST_CASE("Convolutions of random geometry match in all three directions") {
  for (Trial& trial : trials()) {
    const auto slide = [&] {
      return WindowAxis{trial.between(1, 4), trial.one_of({1, 1, 2, 3}), trial.between(0, 3),
                        trial.one_of({1, 1, 2, 3})};
    };
    const auto extent = [&](const WindowAxis& along) {
      return std::max<Index>(1, along.span() - 2 * along.padding) + trial.between(0, 6);
    };
    for (int repeat = 0; repeat < 30; ++repeat) {
      const Window window{slide(), slide()};
      const Shape input{trial.between(1, 2), extent(window.rows), extent(window.columns), trial.channels()};
      check_convolution(trial, input, input[3] > 100 ? 3 : trial.channels(), window);
    }
  }
}

TEST_CASE("Convolutions of a network's kinds match on tiny maps") {
  check_layers({{{1, 1, 1, 1}, 1, square(1, 1, 0)},
                {{2, 1, 1, 160}, 17, square(3, 1, 1)},
                {{1, 1, 9, 17}, 32, square(3, 1, 1)},
                {{3, 2, 3, 32}, 16, square(3, 1, 1)},
                {{2, 5, 4, 16}, 32, square(3, 2, 1)},
                {{2, 4, 5, 32}, 8, square(1, 2, 0)},
                {{1, 3, 4, 8}, 8, square(1, 1, 1)},
                {{2, 6, 7, 64}, 1, square(1, 1, 0)},
                {{1, 2, 1, 3}, 64, square(7, 2, 3)}});
}

TEST_CASE("Conv2d applies every combination of bias, residual, ReLU and prepared weights") {
  for (Trial& trial : trials()) {
    for (const Window& window : {square(1, 1, 0), square(3, 1, 1)}) {
      const Convolution problem(trial, {1, 9, 10, 16}, random_filter(trial, 32, window, 16), window);
      for (const Residual residual : {Residual::none, Residual::separate, Residual::in_place}) {
        for (int flags = 0; flags < 8; ++flags) {
          check_forward(trial, problem, {(flags & 1) != 0, residual, (flags & 2) != 0, (flags & 4) != 0});
        }
      }
    }
  }
}

TEST_CASE("One prepared filter serves maps of any size and any stride") {
  for (Trial& trial : trials()) {
    const Array filter = random_filter(trial, 32, square(3, 1, 1), 16);
    const std::vector<Convolution> problems = {{trial, {1, 1, 2, 16}, filter, square(3, 1, 1)},
                                               {trial, {2, 13, 14, 16}, filter, square(3, 1, 1)},
                                               {trial, {1, 9, 8, 16}, filter, square(3, 2, 1)},
                                               {trial, {1, 9, 8, 16}, filter, {{3, 1, 2, 2}, {3, 1, 2, 2}}}};
    trial.check("one filter", [&](Stage& stage) {
      const auto prepared = stage.device().backend().prepare(stage.in(filter));
      for (const Convolution& problem : problems) {
        stage.run(op::Conv2d{.x = stage.in(problem.x),
                             .weight = shape_only(stage, filter),
                             .y = stage.out("y", problem.y),
                             .window = problem.window,
                             .prepared = prepared});
      }
    });
  }
}

TEST_CASE("Prepared filters match in deep, wide and three-channel layers") {
  const Layer layers[] = {{{1, 3, 4, 520}, 8, square(3, 1, 1)},
                          {{2, 9, 8, 24}, 136, square(1, 2, 0)},
                          {{1, 14, 28, 3}, 24, square(14, 14, 0)},
                          {{2, 21, 19, 3}, 16, square(7, 2, 3)}};
  for (Trial& trial : trials()) {
    for (const auto& [input, outputs, window] : layers) {
      const Convolution problem(trial, input, random_filter(trial, outputs, window, input[3]), window);
      check_forward(trial, problem, {true, Residual::in_place, true, true});
    }
  }
}

TEST_CASE("3x3 convolutions match at sizes that suit Winograd's method" * doctest::test_suite("large")) {
  check_layers({{{1, 7, 15, 304}, 48, square(3, 1, 1)},
                {{1, 9, 14, 144}, 272, square(3, 1, 1)},
                {{2, 13, 18, 48}, 160, square(3, 1, 1)},
                {{3, 21, 27, 80}, 48, square(3, 1, 1)},
                {{1, 86, 89, 16}, 16, square(3, 1, 1)},
                {{1, 20, 23, 32}, 32, square(3, 1, 0)},
                {{1, 15, 17, 16}, 32, square(3, 1, 2)},
                {{1, 15, 17, 17}, 33, square(3, 1, 1)}});
}

TEST_CASE("Pointwise and strided convolutions span several cache blocks" * doctest::test_suite("large")) {
  check_layers({{{1, 3, 5, 1130}, 610, square(1, 1, 0)},
                {{1, 13, 17, 1130}, 70, square(1, 1, 0)},
                {{2, 15, 19, 40}, 610, square(1, 1, 0)},
                {{1, 50, 55, 24}, 40, square(1, 1, 0)},
                {{2, 17, 19, 130}, 260, square(1, 2, 0)},
                {{1, 27, 29, 140}, 70, square(3, 2, 1)},
                {{2, 45, 61, 3}, 64, square(7, 2, 3)}});
}

TEST_CASE("Conv2d of a few pixels through a 1x1 window") {
  for (Trial& trial : trials()) {
    for (const Index pixels : {1, 2, 4, 5}) {
      for (const Index outputs : {1, 6, 211}) check_convolution(trial, {1, 1, pixels, trial.channels()}, outputs, {});
    }
  }
}

TEST_CASE("DepthwiseConv2d, its transpose and its weight gradient") {
  for (Trial& trial : trials()) {
    for (int repeat = 0; repeat < 20; ++repeat) {
      const auto any_axis = [&] {
        return WindowAxis{trial.between(1, 5), trial.between(1, 3), trial.between(0, 3), trial.between(1, 2)};
      };
      const Window window = repeat == 0 ? square(3, 1, 1) : Window{any_axis(), any_axis()};
      const Index channels = repeat == 0 ? 17 : trial.one_of({1, 3, 8, 19, 32});
      const Shape input = repeat == 0 ? Shape{2, 21, 33, channels}
                                      : Shape{trial.between(1, 2), window.rows.span() + trial.between(0, 3),
                                              window.columns.span() + trial.between(0, 14), channels};
      const Array x = trial.uniform(input);
      const Array weight = random_filter(trial, channels, window, 1);
      const Array bias = trial.uniform({1, 1, 1, channels});
      const Array dy = trial.uniform(windowed_shape(input, window, channels));
      Array y = bias.broadcast(dy.shape);
      Array dx(trial.type, input);
      Array dweight(trial.type, weight.shape);
      for_each_tap(input, window, [&](Index to, Index tap, Index from) {
        for (Index c = 0, at = tap; c < channels; ++c, at += window.taps()) {
          y[to * channels + c] += x[from * channels + c] * weight[at];
          dx[from * channels + c] += dy[to * channels + c] * weight[at];
          dweight[at] += x[from * channels + c] * dy[to * channels + c];
        }
      });
      const bool rectifies = trial.coin();
      if (rectifies) std::ranges::transform(y.values, y.values.begin(), relu);
      trial.check(text(input, " with ", describe(window)), [&](Stage& stage) {
        const View map = stage.in(x);
        const View filter = stage.in(weight);
        const View gradient = stage.in(dy);
        stage.run(op::DepthwiseConv2d{map, filter, stage.in(bias).reshaped({channels}), stage.out("y", y), window,
                                      false, rectifies});
        stage.run(op::DepthwiseConv2d{gradient, filter, {}, stage.out("dx", dx), window, true});
        stage.run(op::DepthwiseWeightGradient{map, gradient, stage.out("dweight", dweight), window});
      });
    }
  }
}

}  // namespace graphdepth::testing

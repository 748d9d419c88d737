#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

void check_regression_loss(Trial& trial, const Shape& shape, double missing_fraction,
                           const op::RegressionLossWeights& weights) {
  const DType type = trial.type;
  const Array log_scale = trial.uniform(shape, -2, 2);
  const Array dtotal = trial.uniform({}, 0.5, 2);
  Array prediction = trial.uniform(shape, 0.5, 10);
  Array target = trial.uniform(shape, 0.5, 10);
  const Array holes = trial.among(shape, {0, -1, infinity, -infinity, not_a_number});
  std::vector<bool> known(target.size());
  for (Index i = 0; i < target.size(); ++i) {
    known[i] = trial.random.uniform() >= missing_fraction;
    if (!known[i]) target[i] = holes[i];
    if (trial.random.below(4) == 0) prediction[i] = target[i];
  }

  Array total(type, {});
  Array valid(type, {});
  Array dprediction(type, shape);
  Array dlog_scale(type, shape);
  const auto add_difference = [&](Index here, Index next) {
    if (!known[next]) return;
    const Rounded difference = (prediction[next] - target[next]) - (prediction[here] - target[here]);
    total[0] += weights.gradient * abs(difference);
    dprediction[next] += dtotal[0] * weights.gradient * sign(difference);
    dprediction[here] += dtotal[0] * weights.gradient * -sign(difference);
  };
  const Index width = shape[2];
  for (Index i = 0; i < target.size(); ++i) {
    if (!known[i]) continue;
    const Rounded error = prediction[i] - target[i];
    const Rounded precision = exp(-log_scale[i]);
    valid[0].value += 1;
    total[0] += weights.absolute * abs(error) + weights.uncertainty * (abs(error) * precision + log_scale[i]);
    dprediction[i] += dtotal[0] * sign(error) * (weights.absolute + weights.uncertainty * precision);
    dlog_scale[i] = dtotal[0] * weights.uncertainty * (1 - abs(error) * precision);
    if (i % width + 1 < width) add_difference(i, i + 1);
    if (i / width % shape[1] + 1 < shape[1]) add_difference(i, i + width);
  }
  trial.check(text("loss of ", shape, " with ", missing_fraction, " missing"), [&](Stage& stage) {
    stage.run(op::RegressionLoss{stage.in(prediction), stage.in(log_scale), stage.in(target), stage.out("total", total),
                                 stage.out("valid", valid), weights});
    stage.run(op::RegressionLossGradient{stage.in(dtotal), stage.in(prediction), stage.in(log_scale), stage.in(target),
                                         stage.out("ddepth", dprediction), stage.out("dlog_scale", dlog_scale),
                                         weights});
  });
}

}  // namespace

TEST_CASE("RegressionLoss and its gradient mask missing depth and stay inside each image") {
  for (Trial& trial : trials()) {
    if (trial.type != acc_type(trial.type)) continue;
    for (const Shape& shape : {Shape{1, 1, 1, 1}, {3, 1, 7, 1}, {2, 6, 1, 1}, {3, 5, 17, 1}, {2, 97, 131, 1}}) {
      check_regression_loss(trial, shape, 0, {});
      check_regression_loss(trial, shape, 0.3, {.absolute = 0.3, .gradient = 2, .uncertainty = 0.75});
      check_regression_loss(trial, shape, 1, {});
    }
  }
}

}  // namespace graphdepth::testing

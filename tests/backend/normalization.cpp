#include <algorithm>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

constexpr double norm_epsilon = 1e-3;
const std::vector<Shape> norm_shapes = {{2, 1},        {3, 17},         {2, 1, 1, 160}, {2, 5, 7, 3},
                                        {3, 4, 5, 32}, {2, 45, 47, 17}, {130, 300}};

/// Elements that are normalised together: a channel in a batch norm, a row in a layer norm.
struct Groups {
  Index count, channels;
  bool by_channel;

  Groups(const Array& x, bool channelwise)
      : count(channelwise ? x.shape[-1] : x.size() / x.shape[-1]), channels(x.shape[-1]), by_channel(channelwise) {}

  Index of(Index element) const { return by_channel ? element % channels : element / channels; }

  Array sums(const Array& x) const {
    Array result(acc_type(x.type), {count});
    for (Index i = 0; i < x.size(); ++i) result[of(i)] += x[i];
    return result;
  }
  /// A device may sum the values as they are, or as differences from one of them.
  Array means(const Array& x) const {
    Array result = sums(x);
    const double members = static_cast<double>(x.size()) / static_cast<double>(count);
    Array shifted = x;
    for (Index i = 0; i < x.size(); ++i) shifted[i] = x[i] - x[by_channel ? of(i) : of(i) * channels];
    const Array shifted_sums = sums(shifted);
    for (Index i = 0; i < count; ++i) {
      result[i].variance = std::max(result[i].variance, shifted_sums[i].variance);
      result[i] = result[i] / members;
    }
    return result;
  }
  Array variances(Array x) const {
    const Array mean = means(x);
    for (Index i = 0; i < x.size(); ++i) x[i] = (x[i] - mean[of(i)]) * (x[i] - mean[of(i)]);
    return means(x);
  }
  Array standardised(Array x, const Array& mean, const Array& variance) const {
    for (Index i = 0; i < x.size(); ++i) x[i] = (x[i] - mean[of(i)]) / sqrt(variance[of(i)] + norm_epsilon);
    return x;
  }
};

/// `factors` is as large as `x` or has one value for each channel.
Array times(Array x, const Array& factors) {
  for (Index i = 0; i < x.size(); ++i) x[i] = x[i] * factors[i % factors.size()];
  return x;
}

Array scaled_and_shifted(const Array& x, const Array& scale, const Array& shift) {
  Array y = times(x, scale);
  for (Index i = 0; i < y.size(); ++i) y[i] += shift[i % shift.size()];
  return y;
}

Array as_stored(Array x) {
  for (Rounded& number : x.values) number = round_to(x.type, number.value);
  return x;
}

Array per_channel(Trial& trial, const Shape& shape, double low = -2, double high = 2) {
  return trial.uniform(acc_type(trial.type), {shape[-1]}, low, high);
}

struct NormGradients {
  Array dx, dscale, dshift;
};

NormGradients norm_gradients(const Groups& groups, const Array& dy, const Array& standard, const Array& variance,
                             const Array& scale, bool statistics_from_x) {
  Array dx = times(dy, scale);
  const Array along_ones = groups.means(dx);
  const Array along_x = groups.means(times(dx, standard));
  for (Index i = 0; i < dx.size(); ++i) {
    const Index group = groups.of(i);
    if (statistics_from_x) dx[i] = dx[i] - along_ones[group] - standard[i] * along_x[group];
    dx[i] = dx[i] / sqrt(variance[group] + norm_epsilon);
  }
  const Groups channels(dy, true);
  return {dx, channels.sums(times(dy, standard)), channels.sums(dy)};
}

void check_batch_statistics(Trial& trial, const Array& x) {
  constexpr double momentum = 0.125;
  const Groups groups(x, true);
  const auto rows = static_cast<double>(x.shape.elements(0, x.shape.rank() - 1));
  Array mean = groups.means(x);
  Array variance = groups.variances(x);
  const Array old_mean = per_channel(trial, x.shape);
  const Array old_variance = per_channel(trial, x.shape, 0.5, 2);
  Array new_mean = old_mean.exact();
  Array new_variance = old_variance.exact();
  for (Index c = 0; c < groups.count; ++c) {
    if (std::isinf(mean[c].value)) {
      mean[c] = variance[c] = Rounded::unspecified();
    } else if (std::isfinite(mean[c].value)) {
      new_mean[c] = (1 - momentum) * old_mean[c] + momentum * mean[c];
      new_variance[c] = (1 - momentum) * old_variance[c] + momentum * variance[c] * rows / (rows - 1);
    }
  }
  trial.check(text("statistics of ", x.shape), [&](Stage& stage) {
    stage.run(op::BatchStatistics{stage.in(x), stage.out("mean", mean), stage.out("variance", variance),
                                  stage.in_out("running_mean", old_mean, new_mean),
                                  stage.in_out("running_variance", old_variance, new_variance), momentum});
  });
}

void check_normalize(Trial& trial, const Array& x, bool with_residual, bool with_relu) {
  const Array mean = per_channel(trial, x.shape);
  Array variance = per_channel(trial, x.shape, 0.1, 3);
  variance[0] = 0;
  const Array scale = per_channel(trial, x.shape);
  const Array shift = per_channel(trial, x.shape);
  const Array residual = trial.uniform(x.shape);
  Array y = scaled_and_shifted(Groups(x, true).standardised(x, mean, variance), scale, shift);
  for (Index i = 0; i < y.size(); ++i) {
    if (with_residual) y[i] += residual[i];
    if (with_relu) y[i] = relu(y[i]);
  }
  trial.check(text("normalize ", x.shape, ", residual ", with_residual, ", ReLU ", with_relu), [&](Stage& stage) {
    stage.run(op::BatchNorm{stage.in(x), stage.in(mean), stage.in(variance), stage.in(scale), stage.in(shift),
                            with_residual ? stage.in(residual) : View(), stage.out("y", y), norm_epsilon, with_relu});
  });
}

void check_normalize_gradient(Trial& trial, const Shape& shape, bool batch_statistics, bool with_relu) {
  const Array x = trial.uniform(shape, -1, 3);
  const Groups groups(x, true);
  const Array mean = batch_statistics ? as_stored(groups.means(x)) : per_channel(trial, shape);
  const Array variance = batch_statistics ? as_stored(groups.variances(x)) : per_channel(trial, shape, 0.1, 3);
  const Array scale = per_channel(trial, shape);
  const Array dy = trial.uniform(shape);
  const Array y = trial.among(shape, {0, 0.01, 2});
  Array passed = dy;
  for (Index i = 0; i < dy.size(); ++i) {
    if (with_relu && y[i].value == 0) passed[i] = 0;
  }
  const NormGradients expected =
      norm_gradients(groups, passed, groups.standardised(x, mean, variance), variance, scale, batch_statistics);
  const Array dresidual = passed.exact();
  const bool with_residual = trial.coin();
  const std::string description = text("gradient of ", shape, ", batch statistics ", batch_statistics, ", ReLU ",
                                       with_relu, ", residual ", with_residual);
  trial.check(description, [&](Stage& stage) {
    stage.run(op::BatchNormGradient{stage.in(dy), stage.in(x), with_relu ? stage.in(y) : View(), stage.in(mean),
                                    stage.in(variance), stage.in(scale), stage.out("dx", expected.dx),
                                    stage.out("dscale", expected.dscale), stage.out("dshift", expected.dshift),
                                    with_residual ? stage.out("dresidual", dresidual) : View(), norm_epsilon,
                                    batch_statistics});
  });
}

void check_layer_norm(Trial& trial, const Array& x) {
  const Groups groups(x, false);
  const Array scale = per_channel(trial, x.shape);
  const Array shift = per_channel(trial, x.shape);
  const Array dy = trial.uniform(x.shape);
  const Array variance = groups.variances(x);
  const Array standard = groups.standardised(x, groups.means(x), variance);
  const Array y = scaled_and_shifted(standard, scale, shift);
  const NormGradients expected = norm_gradients(groups, dy, standard, variance, scale, true);
  trial.check(text("layer norm of ", x.shape), [&](Stage& stage) {
    stage.run(op::LayerNorm{stage.in(x), stage.in(scale), stage.in(shift), stage.out("y", y), norm_epsilon});
    stage.run(op::LayerNormGradient{stage.in(dy), stage.in(x), stage.in(scale), stage.out("dx", expected.dx),
                                    stage.out("dscale", expected.dscale), stage.out("dshift", expected.dshift),
                                    norm_epsilon});
  });
}

}  // namespace

TEST_CASE("BatchStatistics keeps its precision far from zero, and its running values finite") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : norm_shapes) {
      check_batch_statistics(trial, trial.uniform(shape));
      check_batch_statistics(trial, trial.uniform(shape, 99, 101));
    }
    Array x = trial.uniform({6, 19});
    x[0] = not_a_number;
    x[2 * 19 + 17] = infinity;
    check_batch_statistics(trial, x);
  }
}

TEST_CASE("BatchNorm fuses a residual and a ReLU, and lets NaN through") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : norm_shapes) {
      Array x = trial.uniform(shape, -3, 3);
      x[x.size() - 1] = not_a_number;
      for (const bool with_residual : {false, true}) {
        for (const bool with_relu : {false, true}) check_normalize(trial, x, with_residual, with_relu);
      }
    }
  }
}

TEST_CASE("BatchNormGradient matches with batch and with fixed statistics") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : norm_shapes) {
      for (const bool batch_statistics : {false, true}) {
        for (const bool with_relu : {false, true}) check_normalize_gradient(trial, shape, batch_statistics, with_relu);
      }
    }
  }
}

TEST_CASE("LayerNorm and its gradient match, also far from zero") {
  for (Trial& trial : trials()) {
    for (const Shape& shape : norm_shapes) {
      check_layer_norm(trial, trial.uniform(shape));
      check_layer_norm(trial, trial.uniform(shape, 99, 101));
    }
  }
}

TEST_CASE("GroupNorm and its gradient, far from zero too") {
  for (Trial& trial : trials()) {
    for (const Shape& sizes : {Shape{1, 1, 1, 2}, {2, 5, 3, 1}, {3, 7, 2, 9}, {1, 1100, 4, 8}, {4, 300, 1, 17}}) {
      const Index pixels = sizes[1];
      const Index width = sizes[3];
      const Index channels = sizes[2] * width;
      const DType wide = acc_type(trial.type);
      const double centre = trial.coin() ? 0 : 20;
      const Array x = trial.uniform({sizes[0], pixels, channels}, centre - 1, centre + 1);
      const Array dy = trial.uniform(x.shape);
      const Array scale = trial.uniform(wide, {channels});
      const Array shift = trial.uniform(wide, {channels});
      const auto column_of = [&](Index i) { return i / channels / pixels * channels + i % channels; };
      // Each element's mean of `values` over its group.
      const auto group_means = [&](Array values) {
        Array sums(wide, {sizes[0], sizes[2]});
        for (Index i = 0; i < x.size(); ++i) sums[column_of(i) / width] += values[i];
        for (Index i = 0; i < x.size(); ++i) values[i] = sums[column_of(i) / width] / double(pixels * width);
        return values;
      };
      const Array mean = group_means(x);
      Array xhat = x;
      for (Index i = 0; i < x.size(); ++i) xhat[i] = x[i] - mean[i];
      const Array variance = group_means(times(xhat, xhat));
      Array statistics(wide, {sizes[0], sizes[2], 2});
      for (Index i = 0; i < x.size(); ++i) {
        statistics[column_of(i) / width * 2] = mean[i];
        xhat[i] = xhat[i] * (statistics[column_of(i) / width * 2 + 1] = 1 / sqrt(variance[i] + norm_epsilon));
      }
      const Array y = scaled_and_shifted(xhat, scale, shift);
      Array dx = times(dy, scale);
      const Array mean_dy = group_means(dx);
      const Array mean_dy_xhat = group_means(times(dx, xhat));
      Array dscale(wide, {sizes[0], channels});
      Array dshift = dscale;
      for (Index i = 0; i < x.size(); ++i) {
        dx[i] = (dx[i] - mean_dy[i] - xhat[i] * mean_dy_xhat[i]) / sqrt(variance[i] + norm_epsilon);
        dscale[column_of(i)] += dy[i] * xhat[i];
        dshift[column_of(i)] += dy[i];
      }
      trial.check(text("images, pixels, groups and their width ", sizes), [&](Stage& stage) {
        const op::GroupNorm call{
            stage.in(x), stage.in(scale), stage.in(shift), stage.out("y", y), stage.out("statistics", statistics),
            norm_epsilon};
        stage.run(call);
        stage.run(op::GroupNormGradient{stage.in(dy),
                                        call.x,
                                        {},
                                        call.scale,
                                        call.statistics,
                                        stage.out("dx", dx),
                                        stage.out("dscale", dscale),
                                        stage.out("dshift", dshift)});
      });
    }
  }
}

}  // namespace graphdepth::testing

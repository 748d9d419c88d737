#pragma once

#include <functional>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "graphdepth/objects/augmentation.hpp"
#include "graphdepth/objects/folds.hpp"
#include "graphdepth/objects/models/model.hpp"
#include "graphdepth/optim/adam.hpp"

namespace graphdepth {

struct ObjectRecipe {
  ObjectModelConfig model{};
  std::optional<Index> epochs{};
  std::uint64_t seed = 0;

  bool is_lens_aware() const { return model.network == ObjectNetwork::lens_aware; }
  Index epoch_count() const { return epochs.value_or(is_lens_aware() ? 28 : 15); }
};

namespace detail {

/// Learns the classes and the typical distance from the objects that have a distance.
inline ObjectModelConfig with_data_statistics(ObjectModelConfig config, std::span<const Scene> scenes) {
  std::set<std::string> classes;
  double metres = 0;
  Index count = 0;
  for (const Scene& scene : scenes) {
    if (!scene.objects.empty()) check_scene(scene);
    for (const Detection& object : scene.objects) {
      if (!object.distance) continue;
      require(is_finite(*object.distance) && *object.distance > 0, scene.name, ": a distance must be positive, not ",
              *object.distance);
      if (!object.label.empty()) classes.insert(class_name(object.label));
      metres += *object.distance;
      ++count;
    }
  }
  require(count > 0, "no object has a distance to learn from; give KITTI labels, or a `distance` column or field");
  config.classes.assign(classes.begin(), classes.end());
  config.typical_metres = metres / double(count);
  return config;
}

/// The lens-aware model's loss is the absolute error of the log plus the relative error, and the paper's is the squared
/// error. The uncertainty has a Laplace likelihood. Each member of the ensemble holds out the distances of one fold and
/// learns its uncertainty from those alone, since training errors would make it overconfident.
/// Undefined if no object has a distance.
inline AnyTensor object_loss(const ObjectModel& model, std::span<const Scene> scenes, std::span<const Index> folds) {
  const bool is_lens_aware = model.config().network == ObjectNetwork::lens_aware;
  const Index members = is_lens_aware ? LensAwareNetwork::members : 1;
  std::vector<float> truth;
  std::vector<float> train_mask;
  std::vector<float> holdout_mask;
  Index known = 0;
  for (std::size_t i = 0; i < scenes.size(); ++i) {
    for (const Detection& object : scenes[i].objects) {
      truth.push_back(float(object.distance.value_or(1)));
      known += Index{object.distance.has_value()};
      for (Index member = 0; member < members; ++member) {
        train_mask.push_back(float(object.distance && (!is_lens_aware || member != folds[i])));
        holdout_mask.push_back(float(object.distance && (!is_lens_aware || member == folds[i])));
      }
    }
  }
  if (known == 0) return {};
  const auto table = [&](const std::vector<float>& values) -> AnyTensor {
    return Tensor<float>::from({std::ssize(truth), Index(values.size() / truth.size())}, values, model.device());
  };
  const auto [log_metres, log_scale] = model(scenes);
  const AnyTensor log_ratio = log_metres - log(table(truth));
  const AnyTensor error = abs(log_ratio);
  const AnyTensor distance = is_lens_aware ? error + abs(exp(clamp(log_ratio, -3, 2)) - 1)
                                           : pow((exp(log_metres) - table(truth)) / model.config().typical_metres, 2);
  const AnyTensor uncertainty = error.detach() * exp(-log_scale) + log_scale;
  return sum(distance * table(train_mask) + 0.04 * uncertainty * table(holdout_mask)) / double(known);
}

}  // namespace detail

/// Calls `after_epoch(epochs done, mean loss)`. A run repeats bit for bit with one seed and thread count.
inline ObjectModel train_object_model(std::span<const Scene> scenes, const ObjectRecipe& recipe = {},
                                      const Device& device = cpu_device(),
                                      const std::function<void(Index, double)>& after_epoch = {}) {
  constexpr Index batch_size = 16;
  const Index epochs = recipe.epoch_count();
  require(epochs > 0, "training needs at least one epoch, not ", epochs);
  ObjectModel model(detail::with_data_statistics(recipe.model, scenes), device, recipe.seed);
  const Index steps = ceil_div(std::ssize(scenes), batch_size);
  AdamW optimizer(model.parameters(), recipe.is_lens_aware()
                                          ? AdamOptions{.learning_rate = cosine(6e-3, epochs * steps, steps),
                                                        .weight_decay = 0.05,
                                                        .max_gradient_norm = 1}
                                          : AdamOptions{.learning_rate = 1e-3, .weight_decay = 0});
  const std::vector<Index> fold_of = scene_folds(scenes, LensAwareNetwork::members);
  Random random(recipe.seed);
  std::vector<Index> order(scenes.size());
  std::iota(order.begin(), order.end(), 0);
  model.train();
  for (Index epoch = 1; epoch <= epochs; ++epoch) {
    for (Index i = std::ssize(order) - 1; i > 0; --i) std::swap(order[i], order[random.below(i + 1)]);
    Tensor<float> total = Tensor<float>::zeros({}, device);
    for (Index step = 0; step < steps; ++step) {
      std::vector<Scene> batch;
      std::vector<Index> folds;
      for (Index i = step; i < std::ssize(order); i += steps) {
        batch.push_back(recipe.is_lens_aware() ? augment_scene(scenes[order[i]], Random(random.bits()))
                                               : scenes[order[i]]);
        folds.push_back(fold_of[order[i]]);
      }
      const AnyTensor loss = detail::object_loss(model, batch, folds);
      if (!loss.defined()) continue;
      total = total + loss.detach();
      optimizer.backward(loss);
      optimizer.step();
    }
    if (after_epoch) after_epoch(epoch, total.item() / double(steps));
  }
  model.eval();
  return model;
}

}  // namespace graphdepth

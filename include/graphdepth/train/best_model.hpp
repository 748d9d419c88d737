#pragma once

#include <optional>
#include <ranges>
#include <utility>

#include "graphdepth/eval/metrics.hpp"
#include "graphdepth/models/graphdepth.hpp"
#include "graphdepth/models/model_description.hpp"

namespace graphdepth {

/// A copy of the weights with the lowest validation AbsRel so far. Checkpoints hold it too.
class BestModel {
 public:
  struct Score {
    Index step;
    double abs_rel;
  };

  /// `storage` has the layers of the models that will be offered.
  explicit BestModel(AnyGraphDepth storage) : model_(std::move(storage)) {}

  /// None until a model has been validated.
  const std::optional<Score>& score() const { return score_; }
  const AnyGraphDepth& model() const { return model_; }

  void offer(const AnyGraphDepth& candidate, Index step, const DepthMetrics& validation) {
    if (validation.images == 0 || (score_ && validation.abs_rel >= score_->abs_rel)) return;
    for (const auto& [kept, offered] : std::views::zip(model_.state(), candidate.state()))
      kept.assign(offered.full_precision());
    score_ = {step, validation.abs_rel};
  }

  Metadata metadata() const {
    if (!score_) return {};
    return {{"best_step", text(score_->step)}, {"best_abs_rel", detail::exact_text(score_->abs_rel)}};
  }

  /// Takes the score from a checkpoint, if it has one. The weights are loaded with the checkpoint's other parts.
  void restore_score(const Safetensors& checkpoint) {
    const detail::MetadataReader saved(checkpoint);
    if (!saved.has("best_step")) return;
    score_ = {saved.number<Index>("best_step", 0, Shape::max_elements), saved.number("best_abs_rel", 0.0, 1e30)};
  }

 private:
  AnyGraphDepth model_;
  std::optional<Score> score_;
};

}  // namespace graphdepth

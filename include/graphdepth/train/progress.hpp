#pragma once

#include <optional>

#include "graphdepth/eval/by_source.hpp"

namespace graphdepth {

struct Progress {
  Index step = 0, steps = 0, steps_per_epoch = 0;
  Index samples_per_step = 0;                  ///< Over all micro-batches and ranks.
  Index saved_step = 0;                        ///< Of the newest checkpoint.
  Index empty_batches = 0;                     ///< Skipped because no pixel had depth.
  Index skipped_steps = 0;                     ///< Not applied because the gradient was not finite.
  std::optional<double> loss{};                ///< The mean of the latest steps. A GPU reports it a few steps late.
  std::optional<double> samples_per_second{};  ///< Without the first step, validation and saving.
  std::optional<DepthMetrics> validation{};    ///< Only on a step that ends an epoch or the run.
  std::vector<SourceMetrics> validation_by_source{};  ///< Of which `validation` is the mean.

  bool finished() const { return step >= steps; }
  bool ends_epoch() const { return step % steps_per_epoch == 0 || finished(); }
  Index epoch() const { return ceil_div(step, steps_per_epoch); }
  Index epochs() const { return ceil_div(steps, steps_per_epoch); }
};

}  // namespace graphdepth

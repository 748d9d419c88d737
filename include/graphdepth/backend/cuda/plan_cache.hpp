#pragma once

#include <deque>
#include <utility>

namespace graphdepth::cuda {

/// Plans that are made once and never dropped, since a graph may refer to them. A model has a few hundred, and a replay
/// looks up none, so a list will do.
template <class Problem, class Plan>
class PlanCache {
 public:
  Plan& find_or_make(const Problem& problem, const auto& make) {
    for (auto& [known, plan] : plans_) {
      if (known == problem) return plan;
    }
    return plans_.emplace_back(problem, make()).second;
  }

 private:
  std::deque<std::pair<Problem, Plan>> plans_;
};

}  // namespace graphdepth::cuda

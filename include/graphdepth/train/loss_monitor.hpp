#pragma once

#include <deque>
#include <numeric>
#include <vector>

#include "graphdepth/core/config.hpp"
#include "graphdepth/core/scalar.hpp"

namespace graphdepth {

/// Follows a run's losses, which may arrive some steps late, and knows which samples the failing steps had.
class LossMonitor {
 public:
  static constexpr std::size_t steps_averaged = 20;

  void expect(const std::vector<Index>& samples) { unread_.push_back(samples); }
  Index unread() const { return std::ssize(unread_); }

  /// The loss of the oldest unread step.
  void read(float loss, bool gradient_failed) {
    if (is_finite(loss) && !gradient_failed) {
      failing_.clear();
      recent_.push_back(loss);
      if (recent_.size() > steps_averaged) recent_.pop_front();
    } else {
      failing_.push_back(unread_.front());
    }
    unread_.pop_front();
  }

  /// The samples of each step since the last one that worked.
  const std::vector<std::vector<Index>>& failing() const { return failing_; }

  bool has_mean() const { return !recent_.empty(); }
  double mean() const { return std::accumulate(recent_.begin(), recent_.end(), 0.0) / double(recent_.size()); }

 private:
  std::deque<std::vector<Index>> unread_;
  std::vector<std::vector<Index>> failing_;
  std::deque<float> recent_;
};

}  // namespace graphdepth

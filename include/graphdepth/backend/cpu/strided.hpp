#pragma once

#include <algorithm>
#include <array>

#include "graphdepth/backend/cpu/parallel.hpp"
#include "graphdepth/core/view.hpp"

namespace graphdepth::cpu {

/// Walks up to four views of one shape together, in blocks of rows along and between which each has constant strides.
class StridedWalk {
 public:
  using Offsets = std::array<Index, 4>;

  /// The first view must be present. Axes that follow on from each other in every view become one.
  [[gnu::noinline]] explicit StridedWalk(const std::array<const View*, 4>& views) : size_(views[0]->size()) {
    for (int axis = views[0]->rank() - 1; axis >= 0; --axis) {
      Axis next{views[0]->dim(axis), {}};
      if (next.size == 1) continue;
      bool joins = rank_ > 0;
      for (std::size_t v = 0; v < views.size(); ++v) {
        if (views[v] != nullptr && *views[v]) next.strides[v] = views[v]->strides()[axis];
        joins = joins && next.strides[v] == axes_[rank_ - 1].strides[v] * axes_[rank_ - 1].size;
      }
      if (joins) {
        axes_[rank_ - 1].size *= next.size;
      } else {
        axes_[rank_++] = next;
      }
    }
  }

  const Offsets& strides() const { return axes_[0].strides; }

  const Offsets& row_strides() const { return axes_[1].strides; }

  using Visit = FunctionRef<void(const Offsets&, Index length, Index rows)>;

  /// From several threads.
  [[gnu::noinline]] void for_each_block(Visit run) const {
    parallel_for(size_, 1, [&](Index begin, Index end) { walk(begin, end, run); }, 64);
  }

 private:
  struct Axis {
    Index size = 1;
    Offsets strides{};
  };

  void walk(Index begin, Index end, Visit run) const {
    std::array<Index, Shape::max_rank> position{};
    Offsets offsets{};
    const auto move = [&](int axis, Index steps) {
      position[axis] += steps;
      for (std::size_t v = 0; v < offsets.size(); ++v) offsets[v] += steps * axes_[axis].strides[v];
    };
    Index rest = begin;
    for (int axis = 0; axis < rank_; rest /= axes_[axis++].size) move(axis, rest % axes_[axis].size);
    while (begin < end) {
      const Index length = std::min(end - begin, axes_[0].size - position[0]);
      const Index rows = length < axes_[0].size ? 1 : std::min((end - begin) / length, axes_[1].size - position[1]);
      run(offsets, length, rows);
      begin += length * rows;
      move(0, length);
      move(1, rows - 1);
      for (int axis = 0; axis + 1 < rank_ && position[axis] == axes_[axis].size; ++axis) {
        move(axis, -position[axis]);
        move(axis + 1, 1);
      }
    }
  }

  std::array<Axis, Shape::max_rank> axes_{};  // innermost first
  int rank_ = 0;
  Index size_;
};

}  // namespace graphdepth::cpu

#pragma once

#include <array>
#include <initializer_list>
#include <string>

#include "graphdepth/core/config.hpp"
#include "graphdepth/core/error.hpp"

namespace graphdepth {

/// A short list of sizes, strides or axes. Negative positions count from the end.
class Shape {
 public:
  static constexpr int max_rank = 6;
  static constexpr Index max_elements = Index{1} << 40;

  Shape() = default;
  [[gnu::noinline]] Shape(std::initializer_list<Index> values) {
    for (const Index value : values) push_back(value);
  }

  int rank() const { return rank_; }
  const Index* begin() const { return values_.data(); }
  const Index* end() const { return values_.data() + rank_; }
  Index operator[](Index position) const { return values_[axis(position)]; }
  Index& operator[](Index position) { return values_[axis(position)]; }
  bool operator==(const Shape&) const = default;

  /// `position` as a number from 0 to rank - 1.
  [[gnu::noinline]] int axis(Index position) const {
    require(position >= -rank_ && position < rank_, "there is no axis ", position, " in shape ", *this);
    return static_cast<int>(position < 0 ? position + rank_ : position);
  }

  void push_back(Index value) {
    require(rank_ < max_rank, "a tensor has at most ", max_rank, " axes");
    values_[rank_++] = value;
  }

  /// A copy with one entry replaced.
  Shape with(Index position, Index value) const {
    Shape changed = *this;
    changed[position] = value;
    return changed;
  }

  /// The product of the sizes of axes [first, last).
  [[gnu::noinline]] Index elements(int first = 0, int last = max_rank) const {
    Index product = 1;
    for (int i = first; i < last && i < rank_; ++i) {
      require(values_[i] >= 0, "shape ", *this, " has a negative size");
      require(!__builtin_mul_overflow(product, values_[i], &product) && product <= max_elements, "shape ", *this,
              " has more than ", max_elements, " elements");
    }
    return product;
  }

  /// Row-major strides with no gaps.
  Shape packed_strides() const {
    Shape strides = *this;
    for (int i = 0; i < rank_; ++i) strides.values_[i] = elements(i + 1);
    return strides;
  }

  friend std::string to_string(const Shape& shape) {
    std::string list;
    for (const Index value : shape) list += text(list.empty() ? "" : ", ", value);
    return text("[", list, "]");
  }

 private:
  std::array<Index, max_rank> values_{};
  int rank_ = 0;
};

}  // namespace graphdepth

#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "graphdepth/core/config.hpp"

namespace graphdepth::detail {

/// A square matrix that is zero further than `bandwidth` from its diagonal. Zero rows follow it, so that loops over a
/// band need no bounds.
class BandMatrix {
 public:
  BandMatrix(Index size, Index bandwidth)
      : size_(size), bandwidth_(bandwidth), values_((size + bandwidth + 1) * (2 * bandwidth + 1)) {}

  Index size() const { return size_; }
  Index bandwidth() const { return bandwidth_; }
  double& operator[](Index row, Index column) { return values_[row * 2 * bandwidth_ + bandwidth_ + column]; }
  const double& operator[](Index row, Index column) const {
    return values_[row * 2 * bandwidth_ + bandwidth_ + column];
  }

 private:
  Index size_, bandwidth_;
  std::vector<double> values_;
};

/// The LDL' factors of a symmetric positive definite matrix, of which only the upper triangle is read.
class BandCholesky {
 public:
  /// Afterwards the diagonal holds D, and the upper triangle L'.
  explicit BandCholesky(BandMatrix matrix) : factors_(std::move(matrix)) {
    const Index band = factors_.bandwidth();
    for (Index i = 0; i < factors_.size(); ++i) {
      const double inverse_pivot = 1 / factors_[i, i];
      for (Index k = 1; k <= band; ++k) {
        const double factor = factors_[i, i + k] * inverse_pivot;
        subtract(&factors_[i + k, i + k], factor, &factors_[i, i + k], band - k + 1);
        factors_[i, i + k] = factor;
      }
    }
  }

  std::vector<double> solve(std::vector<double> x) const {
    const Index size = factors_.size();
    const Index band = factors_.bandwidth();
    x.resize(size + band + 1);
    for (Index i = 0; i < size; ++i) subtract(&x[i + 1], x[i], &factors_[i, i + 1], band);
    for (Index i = size - 1; i >= 0; --i) x[i] = x[i] / factors_[i, i] - dot(&factors_[i, i + 1], &x[i + 1], band);
    x.resize(size);
    return x;
  }

  /// The inverse's entries within the band, by Takahashi's recursion. They cost twice what the factors did.
  BandMatrix selected_inverse() const {
    const Index band = factors_.bandwidth();
    BandMatrix inverse(factors_.size(), band);
    for (Index i = factors_.size() - 1; i >= 0; --i) {
      double* row = &inverse[i, i + 1];
      for (Index k = 1; k <= band; ++k) subtract(row, factors_[i, i + k], &inverse[i + k, i + 1], band);
      inverse[i, i] = 1 / factors_[i, i] - dot(&factors_[i, i + 1], row, band);
      for (Index k = 1; k <= band; ++k) inverse[i + k, i] = row[k - 1];
    }
    return inverse;
  }

 private:
  static void subtract(double* __restrict y, double factor, const double* __restrict x, Index count) {
#pragma GCC unroll 4
    for (Index i = 0; i < count; ++i) y[i] -= factor * x[i];
  }
  static double dot(const double* x, const double* y, Index count) {
    double total = 0;
    for (Index i = 0; i < count; ++i) total += x[i] * y[i];
    return total;
  }

  BandMatrix factors_;
};

}  // namespace graphdepth::detail

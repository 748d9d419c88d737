#pragma once

#include <span>

#include "graphdepth/core/view.hpp"

namespace graphdepth {

/// The processes that train one model together. Each must make the same calls in the same order.
class Communicator {
 public:
  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Replaces a few numbers on the host by their sums over all ranks, and waits for that.
  virtual void sum(std::span<double> values) = 0;

  /// Starts the same for a contiguous float32 or float64 tensor, which nothing may touch until `wait`.
  virtual void all_reduce_async(const View& values) = 0;
  /// Lets started sums advance, where they have no thread of their own, and reports their errors.
  virtual void poll() {}
  /// Whatever the device is given after this sees the sums.
  virtual void wait() = 0;
  /// Whether those three only order work on the device, so that a CUDA graph can hold them.
  virtual bool is_capturable() const { return false; }

  bool is_root() const { return rank() == 0; }
  double total(double value) {
    sum({&value, 1});
    return value;
  }
  bool any(bool flag) { return total(double(flag)) > 0; }

 protected:
  static void require_summable(const View& values) {
    require(values.is_contiguous() && (values.dtype() == DType::float32 || values.dtype() == DType::float64),
            "ranks sum contiguous float32 or float64 tensors, not this ", values.dtype(), " one of shape ",
            values.shape());
  }
};

inline Communicator& single_process() {
  static struct : Communicator {
    int rank() const override { return 0; }
    int size() const override { return 1; }
    void sum(std::span<double> /*values*/) override {}
    void all_reduce_async(const View& /*values*/) override {}
    void wait() override {}
  } alone;
  return alone;
}

}  // namespace graphdepth

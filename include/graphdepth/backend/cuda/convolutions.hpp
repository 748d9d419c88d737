#pragma once

#include <vector>

#include "graphdepth/backend/cuda/aligned_operands.hpp"
#include "graphdepth/backend/cuda/cudnn_convolutions.hpp"
#include "graphdepth/backend/cuda/gemm.hpp"

namespace graphdepth::cuda {

/// Sends each convolution, in any direction, to cuBLASLt, cuDNN or our implicit GEMM.
class Convolutions {
 public:
  Convolutions(Gpu& gpu, Autotuner& autotuner, Gemm& gemm, bool tf32)
      : gpu_(gpu), autotuner_(autotuner), gemm_(gemm), cudnn_(gpu, autotuner, tf32) {}

  std::shared_ptr<const op::PackedWeights> prepare(const View& weight) {
    auto filter = std::make_shared<Filter>();
    const bool pads = has_implicit_gemm(weight) && weight.dim(3) < gemm_channels;
    filter->weight = pads ? pad_channels(gpu_, weight) : packed_copy(gpu_, weight);
    return filter;
  }

  void run(op::Conv2d call) {
    if (call.prepared) call.weight = static_cast<const Filter&>(*call.prepared).weight;
    // On some GPUs, Orin among them, cuDNN has no tensor-core engine for a stem.
    const bool is_stem = call.weight.dim(3) > call.x.dim(3);
    if (is_stem) call.x = pad_channels(gpu_, call.x);
    if (!(is_stem || autotuner_.is_enabled()) || !suits_implicit_gemm(call)) return run_in_library(call);

    const std::vector<GemmTiling> tilings = rank_gemm_tilings(
        call.y.rows(), call.y.dim(3), call.weight.shape().elements(1), gpu_.properties().multiprocessors);
    with_aligned(gpu_, {&call.x, &call.weight, &call.bias, &call.residual}, {&call.y}, [&] {
      const auto launch = [&](int candidate) {
        if (candidate == 0) return run_in_library(call);
        convolve_by_implicit_gemm(gpu_, call, tilings[candidate - 1]);
      };
      launch(autotuner_.is_enabled() ? autotuner_.choose(key_of(call), int(tilings.size()) + 1, call.y, launch) : 1);
    });
  }

  void run(const op::Conv2dInputGradient& call) {
    if (call.window != Window{}) return cudnn_.run(call);
    const View dx = as_matrix(call.dx);
    gemm_.multiply(as_matrix(call.dy), as_matrix(call.weight), dx, {call.accumulate ? dx : View()});
  }

  void run(const op::ConvTranspose2d& call) { run(call.as_gradient()); }

  void run(const op::Conv2dWeightGradient& call) {
    if (call.dy.size() == 0)
      return cuda::run(gpu_, op::Elementwise{.function = ElementwiseOp::constant, .y = call.dweight});
    if (call.window != Window{}) return cudnn_.run(call);
    gemm_.multiply(transposed(as_matrix(call.dy)), as_matrix(call.x), as_matrix(call.dweight));
  }

 private:
  struct Filter : op::PackedWeights {
    View weight;
  };

  /// A product with a few rows or columns, such as a head's last layer, would leave a GEMM's tiles nearly empty.
  static bool is_thin(const Window& window, const View& y) {
    constexpr Index few = 8;
    return window == Window{} && (y.rows() <= few || y.dim(3) < few);
  }

  bool has_implicit_gemm(const View& weight) const {
    return gpu_.properties().has_mma && size_of(weight.dtype()) == 2 && weight.dim(0) % gemm_channels == 0;
  }

  bool suits_implicit_gemm(const op::Conv2d& call) const {
    return call.prepared && has_implicit_gemm(call.weight) && call.x.dim(3) % gemm_channels == 0 &&
           !is_thin(call.window, call.y);
  }

  static std::string key_of(const op::Conv2d& call) {
    const ConvolutionProblem problem{Direction::forward,  call.y.dtype(), call.x.shape(), call.weight.shape(),
                                     call.y.shape(),      call.window,    false,          bool(call.bias),
                                     bool(call.residual), call.relu};
    return text("implicit GEMM, ", problem, call.gelu ? ", GELU" : "");
  }

  void run_in_library(op::Conv2d call) {
    if (is_thin(call.window, call.y)) {
      convolve_by_dot_products(gpu_, call);
    } else if (call.window == Window{}) {
      with_aligned(gpu_, {&call.bias}, {}, [&] {
        gemm_.multiply(as_matrix(call.x), transposed(as_matrix(call.weight)), as_matrix(call.y),
                       {call.residual ? as_matrix(call.residual) : View(), call.bias, call.relu});
      });
    } else {
      cudnn_.run(call);
    }
    if (call.gelu) cuda::run(gpu_, op::Elementwise{.function = ElementwiseOp::gelu, .a = call.y, .y = call.y});
  }

  Gpu& gpu_;
  Autotuner& autotuner_;
  Gemm& gemm_;
  CudnnConvolutions cudnn_;
};

}  // namespace graphdepth::cuda

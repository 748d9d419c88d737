#pragma once

#include <array>
#include <optional>
#include <vector>

#include "graphdepth/backend/cuda/autotuner.hpp"
#include "graphdepth/backend/cuda/convolution_plan.hpp"
#include "graphdepth/backend/cuda/plan_cache.hpp"

namespace graphdepth::cuda {

/// Convolution in all three directions through cuDNN.
class CudnnConvolutions {
 public:
  CudnnConvolutions(Gpu& gpu, Autotuner& autotuner, bool tf32) : gpu_(gpu), autotuner_(autotuner), tf32_(tf32) {
    api.cudnnCreate(&handle_);
  }

  void run(op::Conv2d call) {
    const ConvolutionProblem plain{Direction::forward,  call.y.dtype(), call.x.shape(),
                                   call.weight.shape(), call.y.shape(), call.window};
    if (!call.bias && !call.residual && !call.relu) return execute(plain, {call.x, call.weight, call.y}, y_id);

    // cuDNN does not promise that a graph of several operations works in place.
    if (call.residual.data() == call.y.data()) call.residual = packed_copy(gpu_, call.residual);
    ConvolutionProblem fused = plain;
    fused.bias = true;
    fused.residual = bool(call.residual);
    fused.relu = call.relu;
    const View bias = call.bias ? call.bias : zeros(call.y.device(), call.y.dtype(), call.y.dim(3));
    if (try_execute(fused, {call.x, call.weight, call.y, bias, call.residual}, y_id)) return;

    const View sum = View::allocate(call.y.device(), call.y.dtype(), call.y.shape());
    execute(plain, {call.x, call.weight, sum}, y_id);
    if (call.residual)
      cuda::run(gpu_, op::Elementwise{.function = ElementwiseOp::add, .a = sum, .b = call.residual, .y = sum});
    cuda::run(gpu_,
              op::Elementwise{.function = ElementwiseOp::add, .a = sum, .b = bias.broadcast(sum.shape()), .y = call.y});
    if (call.relu) cuda::run(gpu_, op::Elementwise{.function = ElementwiseOp::relu, .a = call.y, .y = call.y});
  }

  void run(const op::Conv2dInputGradient& call) {
    execute({Direction::input_gradient, call.dx.dtype(), call.dx.shape(), call.weight.shape(), call.dy.shape(),
             call.window, call.accumulate},
            {call.dx, call.weight, call.dy}, x_id);
  }

  void run(const op::Conv2dWeightGradient& call) {
    execute({Direction::weight_gradient, call.x.dtype(), call.x.shape(), call.dweight.shape(), call.dy.shape(),
             call.window},
            {call.x, call.dweight, call.dy}, weight_id);
  }

 private:
  /// In the order of their ids.
  using Operands = std::array<View, first_intermediate_id - x_id>;

  View zeros(const Device& device, DType type, Index count) {
    View made = View::allocate(device, type, {count});
    cuda::run(gpu_, op::Elementwise{.function = ElementwiseOp::constant, .y = made});
    return made;
  }

  void execute(const ConvolutionProblem& problem, const Operands& operands, OperandId output) {
    require(try_execute(problem, operands, output), "convolve: cuDNN has no deterministic ", problem.type,
            " engine on this GPU for input ", problem.x, " and weights ", problem.weight,
            problem.type == DType::bfloat16 ? "; GPUs before Ampere have no bfloat16, so try float16" : "");
  }

  bool try_execute(const ConvolutionProblem& problem, Operands operands, OperandId output) {
    auto& [x, weight, y, bias, residual] = operands;
    bool done = false;
    with_aligned(gpu_, {&x, &weight, &y, &bias, &residual}, {&operands[output - x_id]},
                 [&] { done = try_plans(problem, operands, operands[output - x_id]); });
    return done;
  }

  /// A plan that fails, or whose workspace does not fit, gives way to the next for good. False if there is none at all.
  bool try_plans(const ConvolutionProblem& problem, const Operands& operands, const View& output) {
    std::vector<ConvolutionPlan>& plans =
        plans_.find_or_make(problem, [&] { return first_choice(problem, operands, output); });
    const std::size_t known = plans.size();
    while (!plans.empty()) {
      try {
        launch(plans.back(), operands);
        return true;
      } catch (const Error&) {
        const auto next = gpu_.capture_is_invalidated() ? std::nullopt : plan_after(problem, plans);
        if (!next) {
          plans.erase(plans.begin() + Index(known), plans.end());
          throw;
        }
        plans.push_back(*next);  // An earlier graph may still refer to the one that failed.
      }
    }
    return false;
  }

  std::optional<ConvolutionPlan> plan_after(const ConvolutionProblem& problem,
                                            const std::vector<ConvolutionPlan>& plans) {
    return plan_convolution(handle_, problem, tf32_, plans.empty() ? 0 : plans.back().rank + 1);
  }

  /// One plan, or none.
  std::vector<ConvolutionPlan> first_choice(const ConvolutionProblem& problem, const Operands& operands,
                                            const View& output) {
    std::vector<ConvolutionPlan> candidates;
    while (std::ssize(candidates) < (autotuner_.is_enabled() ? Autotuner::max_candidates : 1)) {
      const auto next = plan_after(problem, candidates);
      if (!next) break;
      candidates.push_back(*next);
    }
    if (candidates.size() < 2) return candidates;
    return {candidates[autotuner_.choose(text("cuDNN, ", problem, tf32_ ? ", TF32" : ""), int(candidates.size()),
                                         output, [&](int candidate) { launch(candidates[candidate], operands); })]};
  }

  void launch(const ConvolutionPlan& plan, const Operands& operands) {
    std::vector<Index> ids;
    std::vector<void*> pointers;
    for (Index i = 0; i < std::ssize(operands) && operands[i]; ++i) {
      ids.push_back(x_id + i);
      pointers.push_back(operands[i].data());
    }
    const auto workspace = gpu_.allocate(plan.workspace_bytes);
    const Descriptor arguments = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                                     .set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
                                     .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers)
                                     .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace.get())
                                     .finalize();
    api.cudnnSetStream(handle_, gpu_.stream());
    api.cudnnBackendExecute(handle_, plan.plan.get(), arguments.get());
  }

  Gpu& gpu_;
  Autotuner& autotuner_;
  bool tf32_;
  cudnnHandle_t handle_ = nullptr;
  PlanCache<ConvolutionProblem, std::vector<ConvolutionPlan>> plans_;
};

}  // namespace graphdepth::cuda

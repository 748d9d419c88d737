#pragma once

#include <optional>
#include <vector>

#include "graphdepth/backend/cuda/convolution_plan.hpp"
#include "graphdepth/backend/cuda/kernels.hpp"
#include "graphdepth/backend/cuda/products.hpp"

namespace graphdepth::cuda {

/// Convolution in all three directions, through cuDNN unless it is a thin or plain matrix product.
class Convolutions {
 public:
  Convolutions(Gpu& gpu, Products& products, bool tf32) : gpu_(gpu), products_(products), tf32_(tf32) {
    api.cudnnCreate(&handle_);
  }

  /// cuDNN takes weights as they are, so this only makes sure that they are aligned and stay alive.
  std::shared_ptr<const op::PreparedFilter> prepare(const View& weight) {
    auto filter = std::make_shared<Filter>();
    filter->weight = copy_of(weight);
    return filter;
  }

  void run(op::Convolve call) {
    if (call.prepared) call.weight = static_cast<const Filter&>(*call.prepared).weight;
    if (is_thin(call.window, call.y)) return convolve_by_dot_products(gpu_, call);
    const ConvolutionProblem plain{Direction::forward,  call.y.dtype(), call.x.shape(),
                                   call.weight.shape(), call.y.shape(), call.window};
    if (!call.bias && !call.residual && !call.relu) return execute(plain, {call.x, call.weight, call.y}, y_id);

    // cuDNN does not promise that a graph of several operations works in place.
    if (call.residual.data() == call.y.data()) call.residual = copy_of(call.residual);
    ConvolutionProblem fused = plain;
    fused.bias = true;
    fused.residual = bool(call.residual);
    fused.relu = call.relu;
    const View bias = call.bias ? call.bias : zeros(call.y.device(), call.y.dtype(), call.y.dim(3));
    if (plan_for(fused)) return execute(fused, {call.x, call.weight, call.y, bias, call.residual}, y_id);

    const View sum = like(call.y);
    execute(plain, {call.x, call.weight, sum}, y_id);
    if (call.residual) cuda::run(gpu_, op::Map{.function = Function::add, .a = sum, .b = call.residual, .y = sum});
    cuda::run(gpu_, op::Map{.function = Function::add, .a = sum, .b = bias.broadcast(sum.shape()), .y = call.y});
    if (call.relu) cuda::run(gpu_, op::Map{.function = Function::relu, .a = call.y, .y = call.y});
  }

  void run(const op::ConvolveInputGradient& call) {
    if (is_product(call.window, call.dy)) {
      return products_.multiply(as_matrix(call.dy), as_matrix(call.weight), as_matrix(call.dx), call.accumulate);
    }
    execute({Direction::input_gradient, call.dx.dtype(), call.dx.shape(), call.weight.shape(), call.dy.shape(),
             call.window, call.accumulate},
            {call.dx, call.weight, call.dy}, x_id);
  }

  void run(const op::ConvolveWeightGradient& call) {
    if (call.dy.size() == 0) return cuda::run(gpu_, op::Map{.function = Function::constant, .y = call.dweight});
    if (is_product(call.window, call.dy)) {
      return products_.multiply(transposed(as_matrix(call.dy)), as_matrix(call.x), as_matrix(call.dweight));
    }
    execute({Direction::weight_gradient, call.x.dtype(), call.x.shape(), call.dweight.shape(), call.dy.shape(),
             call.window},
            {call.x, call.dweight, call.dy}, weight_id);
  }

 private:
  struct Filter : op::PreparedFilter {
    View weight;
  };

  /// A product with a few rows or columns, such as a head's last layer, would leave cuDNN's tiles nearly empty.
  static bool is_thin(const Window& window, const View& y) {
    constexpr Index few = 8;
    return window == Window{} && (y.rows() <= few || y.dim(3) < few);
  }

  /// A linear layer comes as a map of one line, for whose gradients cuDNN's heuristics may pick their plainest engine.
  static bool is_product(const Window& window, const View& dy) {
    return is_thin(window, dy) || (window == Window{} && dy.rows() == dy.dim(2));
  }

  static View like(const View& view) { return View::allocate(view.device(), view.dtype(), view.shape()); }

  View copy_of(const View& view) {
    View copy = like(view);
    cuda::run(gpu_, op::Copy{view, copy});
    return copy;
  }

  View zeros(const Device& device, DType type, Index count) {
    View made = View::allocate(device, type, {count});
    cuda::run(gpu_, op::Map{.function = Function::constant, .y = made});
    return made;
  }

  const std::optional<ConvolutionPlan>& plan_for(const ConvolutionProblem& problem) {
    return plans_.find_or_make(problem, [&] { return plan_convolution(handle_, problem, tf32_); });
  }

  /// `operands` are in the order of their ids. Those that are not aligned for cuDNN go through a copy.
  void execute(const ConvolutionProblem& problem, std::vector<View> operands, OperandId output) {
    const std::optional<ConvolutionPlan>& found = plan_for(problem);
    require(found.has_value(), "convolve: cuDNN has no repeatable ", problem.type, " engine on this GPU for input ",
            problem.x, " and weights ", problem.weight,
            problem.type == DType::bfloat16 ? "; cards before Ampere have no bfloat16, so try float16" : "");
    const View wanted = operands[output - x_id];
    std::vector<Index> ids;
    std::vector<void*> pointers;
    for (Index i = 0; i < std::ssize(operands) && operands[i]; ++i) {
      if (reinterpret_cast<std::uintptr_t>(operands[i].data()) % cudnn_alignment != 0)
        operands[i] = copy_of(operands[i]);
      ids.push_back(x_id + i);
      pointers.push_back(operands[i].data());
    }
    const auto workspace = gpu_.allocate(found->workspace_bytes);
    const Descriptor arguments = Descriptor(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                                     .set_all(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, ids)
                                     .set_all(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, pointers)
                                     .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, workspace.get())
                                     .finalize();
    api.cudnnSetStream(handle_, gpu_.stream());
    api.cudnnBackendExecute(handle_, found->plan.get(), arguments.get());
    if (const View& written = operands[output - x_id]; written.data() != wanted.data()) {
      cuda::run(gpu_, op::Copy{written, wanted});
    }
  }

  Gpu& gpu_;
  Products& products_;
  bool tf32_;
  cudnnHandle_t handle_ = nullptr;
  PlanCache<ConvolutionProblem, std::optional<ConvolutionPlan>> plans_;
};

}  // namespace graphdepth::cuda

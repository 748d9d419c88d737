#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "graphdepth/backend/cuda/aligned_operands.hpp"
#include "graphdepth/backend/cuda/cudnn_descriptor.hpp"
#include "graphdepth/core/scalar.hpp"
#include "graphdepth/core/shape.hpp"
#include "graphdepth/ops/window.hpp"

namespace graphdepth::cuda {

enum class Direction : std::uint8_t { forward, input_gradient, weight_gradient };

/// The names of a plan's operands. A gradient goes by the name of its value.
enum OperandId : std::uint8_t { x_id = 1, weight_id, y_id, bias_id, residual_id, first_intermediate_id };

/// Everything that a plan depends on.
struct ConvolutionProblem {
  Direction direction;
  DType type;
  Shape x, weight, y;
  Window window;
  bool accumulate = false;
  bool bias = false, residual = false, relu = false;  ///< Precompiled engines fuse the last two only with a bias.

  bool operator==(const ConvolutionProblem&) const = default;
};

inline std::string to_string(const ConvolutionProblem& problem) {
  const auto axis = [](const WindowAxis& slide) { return Shape{slide.stride, slide.padding, slide.dilation}; };
  return text("direction ", int(problem.direction), ", ", problem.type, problem.x, problem.weight, ", ",
              axis(problem.window.rows), axis(problem.window.columns), ", fusions ", problem.accumulate, problem.bias,
              problem.residual, problem.relu);
}

struct ConvolutionPlan {
  Descriptor plan;
  Index workspace_bytes;
  Index rank;  ///< Among the candidates of the heuristics.
};

/// Turns a problem into cuDNN's operations.
class OperationGraph {
 public:
  explicit OperationGraph(const ConvolutionProblem& problem) : problem_(problem) {
    // The order is the only one that precompiled engines fuse.
    const int steps = int{problem.residual} + int{problem.bias} + int{problem.relu};
    last_id_ = first_intermediate_id + steps;
    add_convolution();
    if (problem.residual) add_pointwise(CUDNN_POINTWISE_ADD, tensor(residual_id, problem.y));
    if (problem.bias) add_pointwise(CUDNN_POINTWISE_ADD, tensor(bias_id, {1, 1, 1, problem.y[3]}));
    if (problem.relu) add_pointwise(CUDNN_POINTWISE_RELU_FWD, std::nullopt);
  }

  const std::vector<Descriptor>& operations() const { return operations_; }

 private:
  struct ConvolutionNames {
    cudnnBackendDescriptorType_t operation;
    Descriptor::Name settings, x, weight, y, alpha, beta;
  };
  static constexpr ConvolutionNames names_by_direction[] = {
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
       CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA},
      {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA}};

  /// cuDNN lists channels second, wherever they are in memory.
  Descriptor tensor(Index id, const Shape& shape) const {
    const auto in_cudnn_order = [](const Shape& axes) { return std::vector{axes[0], axes[3], axes[1], axes[2]}; };
    const bool is_virtual = id >= first_intermediate_id;
    const DType type = is_virtual ? DType::float32 : problem_.type;
    return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
        .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
        .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, is_virtual)
        .set(CUDNN_ATTR_TENSOR_DATA_TYPE, type == DType::float32   ? CUDNN_DATA_FLOAT
                                          : type == DType::float16 ? CUDNN_DATA_HALF
                                                                   : CUDNN_DATA_BFLOAT16)
        .set_all(CUDNN_ATTR_TENSOR_DIMENSIONS, in_cudnn_order(shape))
        .set_all(CUDNN_ATTR_TENSOR_STRIDES, in_cudnn_order(shape.packed_strides()))
        .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, operand_alignment)
        .finalize();
  }

  /// Where the next operation writes: y for the last one.
  Descriptor next_result() {
    const Index id = first_intermediate_id + std::ssize(operations_);
    return results_.emplace_back(tensor(id == last_id_ ? Index{y_id} : id, problem_.y));
  }

  void add_convolution() {
    const auto& [rows, columns] = problem_.window;
    const Descriptor settings =
        Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
            .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_CROSS_CORRELATION)
            .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_DATA_FLOAT)
            .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Index{2})
            .set_all<Index>(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, {rows.stride, columns.stride})
            .set_all<Index>(CUDNN_ATTR_CONVOLUTION_DILATIONS, {rows.dilation, columns.dilation})
            .set_all<Index>(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, {rows.padding, columns.padding})
            .set_all<Index>(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, {rows.padding, columns.padding})
            .finalize();
    const ConvolutionNames& names = names_by_direction[int(problem_.direction)];
    operations_.push_back(Descriptor(names.operation)
                              .link(names.settings, {settings})
                              .link(names.x, {tensor(x_id, problem_.x)})
                              .link(names.weight, {tensor(weight_id, problem_.weight)})
                              .link(names.y, {next_result()})
                              .set(names.alpha, 1.0F)
                              .set(names.beta, problem_.accumulate ? 1.0F : 0.0F)
                              .finalize());
  }

  void add_pointwise(cudnnPointwiseMode_t mode, const std::optional<Descriptor>& addend) {
    const Descriptor settings = Descriptor(CUDNN_BACKEND_POINTWISE_DESCRIPTOR)
                                    .set(CUDNN_ATTR_POINTWISE_MODE, mode)
                                    .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_DATA_FLOAT)
                                    .finalize();
    Descriptor operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, {settings});
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_XDESC, {results_.back()});
    if (addend) operation.link(CUDNN_ATTR_OPERATION_POINTWISE_BDESC, {*addend});
    operations_.push_back(operation.link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, {next_result()}).finalize());
  }

  const ConvolutionProblem& problem_;
  Index last_id_;
  std::vector<Descriptor> operations_, results_;
};

/// Whether an engine repeats its bits, keeps the precision that was asked for, and needs no compiler at run time.
inline bool is_acceptable(const Descriptor& configuration, bool allow_tensor_cores) {
  const Descriptor engine =
      configuration.read_parts(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  for (const auto note : engine.read<cudnnBackendBehaviorNote_t>(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE)) {
    if (note == CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) return false;
  }
  for (const auto note : engine.read<cudnnBackendNumericalNote_t>(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE)) {
    if (note != CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP &&
        (note != CUDNN_NUMERICAL_NOTE_TENSOR_CORE || !allow_tensor_cores)) {
      return false;
    }
  }
  return true;
}

/// The first acceptable plan from `min_rank` on, in the order of cuDNN's heuristics.
inline std::optional<ConvolutionPlan> plan_convolution(cudnnHandle_t handle, const ConvolutionProblem& problem,
                                                       bool tf32, Index min_rank) {
  constexpr Index max_candidates = 128;
  constexpr Index max_workspace = Index{1} << 30;
  const Descriptor graph = Descriptor(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                               .link(CUDNN_ATTR_OPERATIONGRAPH_OPS, OperationGraph(problem).operations())
                               .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, handle)
                               .finalize();
  Index rank = -1;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    // A fallback engine costs far more than the passes that its fusion saves.
    if (mode == CUDNN_HEUR_MODE_FALLBACK && problem.bias) break;
    Descriptor heuristics(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
    heuristics.link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, {graph}).set(CUDNN_ATTR_ENGINEHEUR_MODE, mode);
    if (!heuristics.try_finalize()) continue;
    for (const Descriptor& configuration :
         heuristics.read_parts(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, max_candidates)) {
      if (++rank < min_rank || !is_acceptable(configuration, tf32 || problem.type != DType::float32)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      plan.link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, {configuration}).set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, handle);
      if (!plan.try_finalize()) continue;
      const Index bytes = plan.read<Index>(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, 1).at(0);
      if (bytes <= max_workspace) return ConvolutionPlan{plan, bytes, rank};
    }
  }
  return std::nullopt;
}

}  // namespace graphdepth::cuda

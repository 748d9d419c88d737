#pragma once

#include <type_traits>

#include "graphdepth/backend/cpu/copy.hpp"
#include "graphdepth/backend/cpu/graph.hpp"
#include "graphdepth/backend/cpu/indexing.hpp"
#include "graphdepth/backend/cpu/integers.hpp"
#include "graphdepth/backend/cpu/prepare_image.hpp"
#include "graphdepth/backend/cpu/regression_loss.hpp"
#include "graphdepth/backend/cpu/sort.hpp"
#include "graphdepth/backend/cpu/targets.hpp"
#include "graphdepth/ops/backend.hpp"

namespace graphdepth::cpu {

/// Calls `kernel` with the tag of the kernels for `type`. Without `with_double`, those for double are not linked.
template <class Target, bool with_double, class Kernel>
auto for_type(DType type, const Kernel& kernel) {
  if constexpr (with_double) {
    if (type == DType::float64) return kernel(f64::Target{});
  }
  require(type == DType::float32, "the CPU does not compute in ", type, " here; use float32");
  return kernel(Target{});
}

#define GRAPHDEPTH_RUN_BY_DISPATCH(Name) \
  void run(const op::Name& call) override { dispatch(call); }

template <class Target, bool with_double>
class InferenceKernels : public Backend {
 public:
  GRAPHDEPTH_INFERENCE_OPERATIONS(GRAPHDEPTH_RUN_BY_DISPATCH)

  std::shared_ptr<const op::PackedWeights> prepare(const View& weight) override {
    return for_type<Target, with_double>(weight.dtype(), [&](auto target) { return prepare_filter(target, weight); });
  }
  std::function<void()> replayable(std::function<void()> work) override { return work; }
  void synchronize() override {}

  static void dispatch(const op::Copy& call) {
    if (!try_flip(Target{}, call)) copy(call);
  }
  static void dispatch(const op::Elementwise& call) {
    if (call.function == ElementwiseOp::gate && call.b.storage()->bytes < call.b.bytes()) return gate_broadcast(call);
    if (call.function != ElementwiseOp::constant || call.y.dtype() == DType::float32)
      return dispatch<op::Elementwise>(call);
    copy({View::borrow(&call.p, call.y.device(), DType::float64, {}).broadcast(call.y.shape()), call.y});
  }
  /// Every other operation has an overload of `compute`: one for all instruction sets, or else one in simd/.
  template <class Call>
  static void dispatch(const Call& call) {
    if constexpr (requires { compute(call); }) {
      compute(call);
    } else {
      const op::Operands operands = call.operands();
      const View& first = *operands.inputs[0] ? *operands.inputs[0] : *operands.outputs[0];
      for_type<Target, with_double>(first.dtype(), [&](auto target) { compute(target, call); });
    }
  }

 private:
  /// Takes the sigmoid of each logit once, however often it repeats.
  static void gate_broadcast(const op::Elementwise& call) {
    Shape distinct = call.b.shape();
    for (int axis = 0; axis < distinct.rank(); ++axis)
      distinct[axis] = call.b.strides()[axis] == 0 ? 1 : distinct[axis];
    const View gates = View::allocate(call.b.device(), call.b.dtype(), distinct);
    dispatch(op::Elementwise{
        .function = ElementwiseOp::sigmoid, .a = call.b.restrided(distinct, call.b.strides()), .y = gates, .q = 1});
    dispatch(op::Elementwise{
        .function = ElementwiseOp::multiply, .a = call.a, .b = gates.broadcast(call.y.shape()), .y = call.y});
  }
};

/// Small layers, such as an output head, take little time and would lose the most accuracy. Above a K of 65,536 the
/// integer sums could overflow.
inline bool should_quantize(const View& weight) {
  return weight.dtype() == DType::float32 && weight.size() >= 4096 && weight.shape().elements(1) <= 1 << 16;
}
inline bool should_quantize_attention(const View& key) {
  return key.dtype() == DType::float32 && key.dim(1) >= 64 && std::max(key.dim(1), key.dim(2)) <= 1 << 16;
}

/// Multiplies in a low-precision format, `AsInt8` or `AsBfloat16`.
template <class Target, class Format>
class LowpKernels final : public InferenceKernels<Target, false> {
  using Float = InferenceKernels<Target, false>;

 public:
  using Float::run;
  void run(const op::Conv2d& call) override {
    if (!should_quantize(call.weight)) return Float::run(call);
    const auto filter = call.prepared ? call.prepared : prepare(call.weight);
    require(static_cast<const Panels&>(*filter).weight_format == Format::weight_format,
            "conv2d: another device prepared this filter");
    convolve(Target{}, Format{}, call, static_cast<const LowpWeights&>(*filter));
  }
  void run(const op::Attention& call) override {
    if constexpr (Format::quantizes_attention) {
      if (should_quantize_attention(call.key)) return compute(Target{}, Format{}, call);
    }
    Float::run(call);
  }

  std::shared_ptr<const op::PackedWeights> prepare(const View& weight) override {
    if (!should_quantize(weight)) return Float::prepare(weight);
    return std::make_shared<LowpWeights>(quantize_weights(Target{}, Format{}, weight));
  }
};

template <class Target>
class TrainingKernels : public TrainingBackend {
 public:
  GRAPHDEPTH_TRAINING_OPERATIONS(GRAPHDEPTH_RUN_BY_DISPATCH)

 private:
  static void dispatch(const op::DropoutMask& call) {
    for_type<Target, true>(call.y.dtype(), [&](auto target) { compute(target, call); });
  }
  static void dispatch(const op::Argsort& call) {
    if (call.descending && call.indices.dim(1) == 1 && call.x.dtype() == DType::float32) return argmax(Target{}, call);
    compute(call);
  }
  static void dispatch(const op::RandomNormal& call) { compute(Target{}, call); }
  void dispatch(const op::ConvTranspose2d& call) { run(call.as_gradient()); }
  static void dispatch(const op::RegressionLoss& call) { loss(call); }
  static void dispatch(const op::RegressionLossGradient& call) { loss(call); }
  static void dispatch(const op::AdamStep& call) {
    const DType type = call.slots.empty() ? DType::float32 : call.slots[0].value.dtype();
    for_type<Target, true>(type, [&](auto target) { compute(target, call); });
  }
  template <class Call>
  static void dispatch(const Call& call) {
    InferenceKernels<Target, true>::dispatch(call);
  }
  template <class Call>
  static void loss(const Call& call) {
    if (call.prediction.dtype() == DType::float64) return regression_loss<double>(call);
    regression_loss<float>(call);
  }
};

#undef GRAPHDEPTH_RUN_BY_DISPATCH

template <class Target>
class Bfloat16TrainingKernels final : public TrainingKernels<Target> {
  using Float = TrainingKernels<Target>;

 public:
  using Float::run;
  void run(const op::Conv2dInputGradient& call) override {
    if (!should_quantize(call.weight)) return Float::run(call);
    compute(Target{}, AsBfloat16{}, call);
  }
  void run(const op::Conv2dWeightGradient& call) override {
    if (!should_quantize(call.dweight)) return Float::run(call);
    compute(Target{}, AsBfloat16{}, call);
  }
  void run(const op::AttentionGradient& call) override {
    if (!should_quantize_attention(call.key)) return Float::run(call);
    compute(Target{}, AsBfloat16{}, call);
  }
};

}  // namespace graphdepth::cpu

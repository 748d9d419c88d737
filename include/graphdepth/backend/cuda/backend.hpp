#pragma once

#include <limits>
#include <string>
#include <utility>

#include "graphdepth/backend/cuda/attention.hpp"
#include "graphdepth/backend/cuda/convolutions.hpp"
#include "graphdepth/backend/cuda/knn.hpp"
#include "graphdepth/backend/cuda/replay.hpp"
#include "graphdepth/ops/dispatching_backend.hpp"

namespace graphdepth::cuda {

/// Hands each call to cuDNN, cuBLASLt or a kernel of ours.
class GpuBackend final : public DispatchingBackend<GpuBackend> {
 public:
  GpuBackend(Gpu& gpu, std::string name, bool tf32, const std::filesystem::path& tuning_file)
      : gpu_(gpu),
        name_(std::move(name)),
        autotuner_(gpu, tuning_file),
        gemm_(gpu, autotuner_, tf32),
        convolutions_(gpu, autotuner_, gemm_, tf32) {}

  Device device() { return {name_.c_str(), gpu_, *this, this}; }

  std::shared_ptr<const op::PackedWeights> prepare(const View& weight) override {
    check(&weight, false);
    const Gpu::Lock lock(gpu_);
    return convolutions_.prepare(weight);
  }

  std::function<void()> replayable(std::function<void()> work) override {
    return Replay(gpu_, std::move(work), std::make_shared<GraphPool>(gpu_));
  }
  std::function<void()> replayable_in_pool_of(const std::function<void()>& other, std::function<void()> work) override {
    const auto* replay = other.target<Replay>();
    require(replay != nullptr, "replayable_in_pool_of: the other function is not one that a GPU replays");
    return Replay(gpu_, std::move(work), replay->pool());
  }

  bool takes_transformer_fusions() const override { return true; }

  void synchronize() override { gpu_.synchronize(); }

 private:
  friend DispatchingBackend;

  template <class Call>
  void dispatch(const Call& call) {
    if constexpr (std::is_same_v<Call, op::AdamStep>) {
      for (const op::AdamStep::Slot& slot : call.slots) check(&slot.value, false);
    } else {
      const op::Operands operands = call.operands();
      for (const View* input : operands.inputs) check(input, std::is_same_v<Call, op::Copy>);
      for (const View* output : operands.outputs) check(output, std::is_same_v<Call, op::Copy>);
    }
    const Gpu::Lock lock(gpu_);
    if constexpr (std::is_same_v<Call, op::AdamStep>) {
      for (const op::AdamStep::Slot& slot : call.slots) {
        gpu_.note_write(&slot.value);
        gpu_.note_write(&slot.ema);
      }
    } else {
      for (const View* output : call.operands().outputs) gpu_.note_write(output);
    }
    try {
      launch(call);
    } catch (const Error&) {
      // The function must run to its end, so that the host's state is whole when it runs again eagerly.
      if (!gpu_.capture_is_invalidated()) throw;
    }
  }

  template <class Call>
  void launch(const Call& call) {
    if constexpr (std::is_same_v<Call, op::Matmul>) {
      gemm_.multiply(call.a, call.b, call.y);
    } else if constexpr (std::is_same_v<Call, op::NearestNeighbours>) {
      find_nearest(gpu_, gemm_, call);
    } else if constexpr (requires { attend(gpu_, gemm_, call); }) {
      attend(gpu_, gemm_, call);
    } else if constexpr (requires { convolutions_.run(call); }) {
      convolutions_.run(call);
    } else {
      cuda::run(gpu_, call);
    }
  }

  /// A float64 tensor can be copied, so that it can be cast.
  void check(const View* operand, bool only_copied) const {
    if (operand == nullptr || !*operand) return;
    require(only_copied || operand->dtype() != DType::float64, name_,
            " does not compute in float64; use float32, float16 or bfloat16, or the CPU");
    require(operand->size() <= std::numeric_limits<int>::max(), name_,
            " takes tensors of fewer than 2^31 elements, not ", operand->shape(), "; try a smaller batch");
  }

  Gpu& gpu_;
  std::string name_;
  Autotuner autotuner_;
  Gemm gemm_;
  Convolutions convolutions_;
};

}  // namespace graphdepth::cuda

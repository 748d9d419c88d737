#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "graphdepth/tensor/traced_call.hpp"

/// The one way from tensors to a back end.
namespace graphdepth::detail {

/// Gives a variable another value until the end of a scope.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, std::move(value))) {}
  ~ScopedValue() { variable_ = std::move(saved_); }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& variable_;
  T saved_;
};

/// What a tracer must know beside the calls.
struct TraceObserver {
  virtual ~TraceObserver() = default;
  /// The values of `source` go into a constant.
  virtual void on_fold(const View& source) = 0;
  /// `target` is about to be written in place.
  virtual void on_write(const View& target, bool source_is_symbolic) = 0;
};

struct ThreadState {
  bool records_gradients = true;
  std::uint64_t backward_version = 0;        ///< While a gradient function runs, the version at which it was recorded.
  std::vector<TracedCall>* trace = nullptr;  ///< While tracing, where calls on symbolic tensors go instead of running.
  TraceObserver* trace_observer = nullptr;
};
inline thread_local ThreadState thread_state;

/// Checking each read, rather than a list of saved tensors, also covers whatever a user's gradient function captured.
inline void check_unchanged(const View& view) {
  const std::uint64_t recorded = thread_state.backward_version;
  require(view.storage()->created_version > recorded || view.storage()->version <= recorded,
          "backward: a tensor of shape ", view.shape(),
          " that a gradient needs was changed after the forward pass used it");
}

/// An uninitialised output, which gets its memory when a call writes it.
[[gnu::noinline]] inline View output(const Device& device, DType type, const Shape& shape) {
  return View::over(nullptr, device, type, shape);
}
inline View output_like(const View& like, const Shape& shape) { return output(like.device(), like.dtype(), shape); }
inline View output_like(const View& like) { return output_like(like, like.shape()); }

/// Loads a deferred weight. That write is no part of a traced function.
[[gnu::noinline]] inline void ensure_values(const View& view) {
  Storage& storage = *view.storage();
  if (storage.load) {
    const ScopedValue<TraceObserver*> unobserved(thread_state.trace_observer, nullptr);
    storage.allocate();
  }
  require(storage.memory || storage.is_symbolic || view.size() == 0, "a weight of shape ", view.shape(),
          " has no values: it was never loaded, or a PackedWeightCache that owns its weights has freed it");
}

enum class Route : std::uint8_t { skip, run, trace };

/// A traced call's `conv_weight` is not loaded here, so that a program can load, prepare and free one at a time.
[[gnu::noinline]] inline Route route(const op::Operands& operands, const View* conv_weight) {
  const View& result = *operands.outputs[0];
  bool is_symbolic = result.storage()->is_symbolic;
  for (const View* input : operands.inputs) {
    if (input == nullptr || !*input) continue;
    require(input->device() == result.device(), "one operation got tensors on both ", input->device(), " and ",
            result.device(), "; move them together with to_device");
    check_unchanged(*input);
    is_symbolic = is_symbolic || input->storage()->is_symbolic;
  }
  require(!is_symbolic || thread_state.trace != nullptr, "a tensor from inside a traced function has no values");
  for (const View* input : operands.inputs) {
    if (input == nullptr || !*input || (is_symbolic && input == conv_weight)) continue;
    ensure_values(*input);
    if (!is_symbolic && thread_state.trace_observer != nullptr) thread_state.trace_observer->on_fold(*input);
  }
  for (const View* view : operands.outputs) {
    if (view == nullptr || !*view) continue;
    view->storage()->is_symbolic = is_symbolic;
    if (!is_symbolic) view->storage()->allocate();
  }
  return result.size() == 0 ? Route::skip : is_symbolic ? Route::trace : Route::run;
}

[[gnu::noinline]] inline void add_to_trace(TracedCall&& call) { thread_state.trace->push_back(std::move(call)); }

template <class Call>
[[gnu::noinline]] void launch(const Call& call) {
  const op::Operands operands = call.operands();
  const View* conv_weight = nullptr;
  if constexpr (std::is_same_v<Call, op::Conv2d>) conv_weight = &call.weight;
  // Even on constants: a dropout mask or a batch's statistics would be computed once, and not on each run.
  require(Traceable<Call> || thread_state.trace == nullptr,
          "only inference can be traced; call eval() on the model first");
  const Route chosen = route(operands, conv_weight);
  if (chosen == Route::run) run_on(operands.outputs[0]->device(), call);
  if constexpr (Traceable<Call>) {
    if (chosen == Route::trace) add_to_trace(TracedCall(call));
  }
}

/// A packed copy, in another type if asked.
[[gnu::noinline]] inline View copied(const View& x, DType type) {
  View y = output(x.device(), type, x.shape());
  launch(op::Copy{x, y});
  return y;
}

[[gnu::noinline]] inline View contiguous(const View& x) { return !x || x.is_contiguous() ? x : copied(x, x.dtype()); }

/// Writes packed host values, of the view's type, into a view.
[[gnu::noinline]] inline void upload(const View& to, const void* values) {
  const View staged = to.is_contiguous() ? to : output_like(to);
  staged.storage()->allocate();
  to.device().memory().upload(staged.data(), values, to.bytes());
  if (!to.is_contiguous()) launch(op::Copy{staged, to});
}

[[gnu::noinline]] inline View uploaded(const Device& device, DType type, const Shape& shape, const void* values) {
  View view = output(device, type, shape);
  upload(view, values);
  return view;
}

[[gnu::noinline]] inline View filled(const Device& device, DType type, const Shape& shape, double value) {
  // Kernels make integers from a float32 constant. That needs no upload, so it is used wherever it is exact.
  if (!is_floating(type) && double(float(value)) != value)
    return copied(uploaded(device, DType::float64, {}, &value).broadcast(shape), type);
  View y = output(device, is_floating(type) ? type : DType::float32, shape);
  launch(op::Elementwise{.function = ElementwiseOp::constant, .y = y, .p = value});
  return y.dtype() == type ? y : copied(y, type);
}
inline View zeros_like(const View& like, const Shape& shape) { return filled(like.device(), like.dtype(), shape, 0); }

/// The values in row-major order, for the host to read now.
[[gnu::noinline]] inline View readable(const View& view) {
  require(!view.storage()->is_symbolic, "a traced function cannot read the values of its tensors");
  check_unchanged(view);
  ensure_values(view);
  if (thread_state.trace_observer != nullptr) thread_state.trace_observer->on_fold(view);
  return contiguous(view);
}

[[gnu::noinline]] inline void download(void* values, const View& from) {
  const View source = readable(from);
  from.device().memory().download(values, source.data(), source.bytes());
}

}  // namespace graphdepth::detail

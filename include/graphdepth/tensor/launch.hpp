#pragma once

#include <algorithm>
#include <utility>
#include <variant>
#include <vector>

#include "graphdepth/ops/backend.hpp"

/// The one way from tensors to a back end.
namespace graphdepth::detail {

/// Gives a variable another value until the end of a scope.
template <class T>
class ScopedValue {
 public:
  ScopedValue(T& variable, T value) : variable_(variable), saved_(std::exchange(variable, value)) {}
  ~ScopedValue() { variable_ = saved_; }
  ScopedValue(const ScopedValue&) = delete;
  ScopedValue& operator=(const ScopedValue&) = delete;

 private:
  T& variable_;
  T saved_;
};

template <class Ignored, class... Calls>
using VariantOfRest = std::variant<Calls...>;
#define GRAPHDEPTH_NEXT_CALL(Name) , op::Name
using TracedCall = VariantOfRest<void GRAPHDEPTH_INFERENCE_OPERATIONS(GRAPHDEPTH_NEXT_CALL)>;
#undef GRAPHDEPTH_NEXT_CALL

struct ThreadState {
  bool records_gradients = true;
  std::uint64_t differentiating = 0;         ///< While a gradient function runs, the moment it was recorded.
  std::vector<TracedCall>* trace = nullptr;  ///< While tracing, where calls on varying values go instead of running.
};
inline thread_local ThreadState thread_state;

/// Checking each read, rather than a list of saved tensors, also covers whatever a user's gradient function captured.
inline void check_unchanged(const View& view) {
  const std::uint64_t recorded = thread_state.differentiating;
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

enum class Route : std::uint8_t { skip, run, trace };

/// A traced call's `filter` is not loaded here, so that a program can load, prepare and free one at a time.
[[gnu::noinline]] inline Route route(const op::Operands& operands, const View* filter) {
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
    if (input != nullptr && *input && input->storage()->load && (!is_symbolic || input != filter))
      input->storage()->allocate();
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
  const View* filter = nullptr;
  if constexpr (std::is_same_v<Call, op::Conv2d>) filter = &call.weight;
  const Route way = route(operands, filter);
  if (way == Route::run) run_on(operands.outputs[0]->device(), call);
  if (way != Route::trace) return;
  if constexpr (std::is_constructible_v<TracedCall, Call>) {
    add_to_trace(call);
  } else {
    fail("only inference can be traced; call eval() on the model first");
  }
}

/// A packed copy, in another type if asked.
[[gnu::noinline]] inline View copied(const View& x, DType type) {
  View y = output(x.device(), type, x.shape());
  launch(op::Copy{x, y});
  return y;
}

[[gnu::noinline]] inline View contiguous(const View& x) { return !x || x.is_contiguous() ? x : copied(x, x.dtype()); }

[[gnu::noinline]] inline View filled(const Device& device, DType type, const Shape& shape, double value) {
  View y = output(device, is_floating(type) ? type : DType::float32, shape);
  launch(op::Elementwise{.function = ElementwiseOp::constant, .y = y, .p = value});
  return y.dtype() == type ? y : copied(y, type);
}
inline View zeros_like(const View& like, const Shape& shape) { return filled(like.device(), like.dtype(), shape, 0); }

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

[[gnu::noinline]] inline void download(void* values, const View& from) {
  require(!from.storage()->is_symbolic, "a traced function cannot read the values of its tensors");
  check_unchanged(from);
  const View source = contiguous(from);
  from.device().memory().download(values, source.data(), source.bytes());
}

}  // namespace graphdepth::detail

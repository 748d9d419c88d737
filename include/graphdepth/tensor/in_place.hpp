#pragma once

#include <type_traits>

#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/layout.hpp"

/// `+=`, `-=`, `*=` and `/=`. As in PyTorch they write in place, so every view of the values sees the change.
namespace graphdepth {
namespace detail {

/// The variable `x` takes the result's place on the tape.
inline void update_on_tape(const char* name, ElementwiseOp function, AnyTensor& x, const AnyTensor& other) {
  require(!needs_gradient(x) || !x.node()->is_leaf, name,
          ": a weight or an input with a gradient changes in place only under NoGradient");
  require(x.view().is_contiguous() && x.view().bytes() == x.view().storage()->bytes, name,
          ": a gradient cannot flow through a write into a view; use concat, where or index_add");
  const bool saves_operands = function == ElementwiseOp::multiply || function == ElementwiseOp::divide;
  const auto kept = [&](const AnyTensor& operand) {
    return saves_operands && operand.view().storage() == x.view().storage() ? clone(operand) : operand;
  };
  const AnyTensor result = binary(name, function, kept(x), kept(other));
  x.copy_from(result.detach());
  x = record(x.detach(), {result}, [](const AnyTensor& dy) { return dy; });
}

[[gnu::noinline]] inline void update(const char* name, ElementwiseOp function, AnyTensor& x, const AnyTensor& other,
                                     bool is_variable) {
  require(broadcast_shapes(x.shape(), other.shape()) == x.shape(), name, ": ", other.shape(), " does not broadcast to ",
          x.shape());
  require(x.dtype() != DType::boolean, name, ": cannot take bool values; cast them first");
  if (needs_gradient(x) || needs_gradient(other)) {
    require(is_variable, name, ": a gradient cannot flow through a write into a view; use concat, where or index_add");
    return update_on_tape(name, function, x, other);
  }
  const bool is_direct = is_floating(x.dtype()) && x.dtype() == other.dtype() && thread_state.trace == nullptr &&
                         x.view().storage() != other.view().storage();
  if (!is_direct) return x.copy_from(binary(name, function, x, other));
  launch(
      op::Elementwise{.function = function, .a = x.view(), .b = other.view().broadcast(x.shape()), .y = x.written()});
}

template <class X, class Operand>
void update(const char* name, ElementwiseOp function, X& x, const Operand& operand, bool is_variable) {
  AnyTensor& handle = x;
  if constexpr (Number<Operand>) {
    update(name, function, handle, AnyTensor(whole_like(name, x.view(), double(operand))), is_variable);
  } else {
    update(name, function, handle, static_cast<const AnyTensor&>(operand), is_variable);
  }
}

template <class X, class Operand>
concept Updatable = TensorLike<std::remove_reference_t<X>> && !std::is_const_v<std::remove_reference_t<X>> &&
                    (Number<Operand> || TensorLike<Operand>);

}  // namespace detail

// clang-format off
template <class X, class Operand> requires detail::Updatable<X, Operand> X operator+=(X&& x, const Operand& operand) {
  detail::update("+=", ElementwiseOp::add, x, operand, std::is_reference_v<X>);
  return std::forward<X>(x);
}
template <class X, class Operand> requires detail::Updatable<X, Operand> X operator-=(X&& x, const Operand& operand) {
  detail::update("-=", ElementwiseOp::subtract, x, operand, std::is_reference_v<X>);
  return std::forward<X>(x);
}
template <class X, class Operand> requires detail::Updatable<X, Operand> X operator*=(X&& x, const Operand& operand) {
  detail::update("*=", ElementwiseOp::multiply, x, operand, std::is_reference_v<X>);
  return std::forward<X>(x);
}
template <class X, class Operand> requires detail::Updatable<X, Operand> X operator/=(X&& x, const Operand& operand) {
  detail::update("/=", ElementwiseOp::divide, x, operand, std::is_reference_v<X>);
  return std::forward<X>(x);
}
// clang-format on

}  // namespace graphdepth

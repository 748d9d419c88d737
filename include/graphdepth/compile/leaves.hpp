#pragma once

#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

#include "graphdepth/tensor/tensor.hpp"

namespace graphdepth::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_instance_of = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_instance_of<Template<Arguments...>, Template> = true;

/// Converts to anything, to count an aggregate's members.
struct AnyMember {
  template <class T>
  operator T() const;
};

template <class T, class... Members>
consteval std::size_t member_count() {
  if constexpr (requires { T{Members{}..., AnyMember{}}; }) {
    return member_count<T, Members..., AnyMember>();
  } else {
    return sizeof...(Members);
  }
}

template <class T>
auto tie_members(T& value) {
  constexpr std::size_t count = member_count<T>();
  static_assert(count >= 1 && count <= 4, "compile takes structs of one to four members; use a std::tuple");
  if constexpr (count == 1) {
    auto& [a] = value;
    return std::tie(a);
  } else if constexpr (count == 2) {
    auto& [a, b] = value;
    return std::tie(a, b);
  } else if constexpr (count == 3) {
    auto& [a, b, c] = value;
    return std::tie(a, b, c);
  } else {
    auto& [a, b, c, d] = value;
    return std::tie(a, b, c, d);
  }
}

/// Walks nested vectors, optionals, tuples and structs, as JAX's pytrees are walked. `on_other` gets every leaf that is
/// no tensor, and each container's length.
template <class T>
void for_each_leaf(T& value, const auto& on_tensor, const auto& on_other) {
  const auto walk = [&](auto&... parts) { (for_each_leaf(parts, on_tensor, on_other), ...); };
  if constexpr (TensorLike<T>) {
    on_tensor(static_cast<AnyTensor&>(value));
  } else if constexpr (is_instance_of<T, std::vector>) {
    on_other(value.size());
    for (auto& part : value) walk(part);
  } else if constexpr (is_instance_of<T, std::optional>) {
    on_other(value.has_value());
    if (value) walk(*value);
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply(walk, value);
  } else if constexpr (std::is_aggregate_v<T> && !std::is_empty_v<T>) {
    std::apply(walk, tie_members(value));
  } else {
    on_other(value);
  }
}

template <class T>
void for_each_tensor(T& value, const auto& on_tensor) {
  for_each_leaf(value, on_tensor, [](const auto& /*other*/) {});
}

}  // namespace graphdepth::detail

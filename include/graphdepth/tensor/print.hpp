#pragma once

#include <format>
#include <ostream>
#include <string>
#include <string_view>

#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {
namespace detail {

using NumberPrinter = FunctionRef<std::string(double)>;

/// Long axes show their first and last three entries.
inline std::string listed(const View& values, int axis, NumberPrinter print) {
  if (axis == values.rank()) {
    const AnyTensor one(values);
    if (one.dtype() == DType::boolean) return Tensor<bool>(one).item() ? "true" : "false";
    return is_floating(one.dtype()) ? print(cast<double>(one).item()) : text(cast<std::int64_t>(one).item());
  }
  constexpr Index edge = 3;
  const std::string separator = axis + 1 == values.rank() ? ", " : ",\n" + std::string(axis + 1, ' ');
  std::string list;
  for (Index i = 0; i < values.dim(axis); ++i) {
    if (i == edge && values.dim(axis) > 2 * edge + 2) {
      list += separator + "...";
      i = values.dim(axis) - edge;
    }
    list += text(i > 0 ? separator : "", listed(values.sliced(axis, i, i + 1), axis + 1, print));
  }
  return text("[", list, "]");
}

inline std::string printed(const AnyTensor& x, NumberPrinter print) {
  if (!x.defined()) return "undefined tensor";
  const View values = x.device().memory().is_host() ? x.view() : AnyTensor::moved(x.view(), cpu_inference_device());
  return text(x.dtype(), " ", x.shape(), "\n", listed(values, 0, print));
}

}  // namespace detail

/// The type and shape, then the values.
inline std::string to_string(const AnyTensor& x) {
  return detail::printed(x, [](double value) { return text(value); });
}

inline std::ostream& operator<<(std::ostream& stream, const AnyTensor& x) { return stream << to_string(x); }
inline std::ostream& operator<<(std::ostream& stream, const Shape& shape) { return stream << to_string(shape); }

}  // namespace graphdepth

/// A specification, as in `{:.2f}`, applies to each floating value.
template <graphdepth::TensorLike X>
struct std::formatter<X> {  // NOLINT(bugprone-std-namespace-modification): X is one of our types
  std::string_view specification;

  constexpr auto parse(std::format_parse_context& context) {
    const auto begin = context.begin();
    const auto end = std::formatter<double>().parse(context);
    specification = {begin, end};
    return end;
  }

  auto format(const X& x, auto& context) const {
    const std::string pattern = graphdepth::text("{:", specification.empty() ? "g" : specification, "}");
    const auto print = [&](double value) { return std::vformat(pattern, std::make_format_args(value)); };
    return std::ranges::copy(graphdepth::detail::printed(x, print), context.out()).out;
  }
};

template <>
struct std::formatter<graphdepth::DType> : std::formatter<std::string_view> {
  auto format(graphdepth::DType type, auto& context) const {
    return std::formatter<std::string_view>::format(to_string(type), context);
  }
};

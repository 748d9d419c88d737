#pragma once

#include <cmath>
#include <cstdint>

#include "graphdepth/tensor/compute.hpp"

/// Comparisons of views, and what the element-wise operations do for bools and integers.
namespace graphdepth::detail {

/// Whether a bool or integer `type` holds `value` exactly.
[[gnu::noinline]] inline bool holds(DType type, double value) {
  const double limit = type == DType::boolean ? 2 : type == DType::uint8 ? 256 : type == DType::int32 ? 0x1p31 : 0x1p63;
  return value == std::trunc(value) && value < limit && value >= (size_of(type) == 1 ? 0 : -limit);
}

[[gnu::noinline]] inline View whole_like(const char* name, const View& x, double value) {
  require(is_floating(x.dtype()) || holds(x.dtype(), value), name, ": ", x.dtype(), " cannot hold ", value,
          "; cast the tensor first");
  return filled(x.device(), x.dtype(), {}, value);
}

template <class Call, class Function>
[[gnu::noinline]] View map_pair(const char* name, Function function, const View& a, const View& b, DType result) {
  require(a.dtype() == b.dtype(), name, ": got both ", a.dtype(), " and ", b.dtype(), "; cast one of them");
  View y = output(a.device(), result, broadcast_shapes(a.shape(), b.shape()));
  launch(Call{function, a.broadcast(y.shape()), b.broadcast(y.shape()), y});
  return y;
}

inline View compared(Comparison comparison, const View& a, const View& b) {
  return map_pair<op::Compare>("comparison", comparison, a, b, DType::boolean);
}

[[gnu::noinline]] inline View integer_map(const char* name, IntegerOp function, const View& a, const View& b) {
  const bool selects = function == IntegerOp::maximum || function == IntegerOp::minimum;
  require(!is_floating(a.dtype()) && (selects || a.dtype() != DType::boolean), name, ": cannot take ", a.dtype(),
          " values; cast them first");
  return map_pair<op::IntegerElementwise>(name, function, a, b, a.dtype());
}

[[gnu::noinline]] inline View integer_binary(const char* name, ElementwiseOp function, const View& a, const View& b) {
  switch (function) {
    case ElementwiseOp::add: return integer_map(name, IntegerOp::add, a, b);
    case ElementwiseOp::subtract: return integer_map(name, IntegerOp::subtract, a, b);
    case ElementwiseOp::multiply: return integer_map(name, IntegerOp::multiply, a, b);
    case ElementwiseOp::maximum: return integer_map(name, IntegerOp::maximum, a, b);
    case ElementwiseOp::minimum: return integer_map(name, IntegerOp::minimum, a, b);
    default: fail(name, ": wants floating values but got ", a.dtype(), "; cast them first, or use floor_divide");
  }
}

[[gnu::noinline]] inline View integer_unary(const char* name, ElementwiseOp function, const View& x,
                                            Constants constants) {
  const auto with = [&](IntegerOp step, const View& a, double value) {
    return integer_map(name, step, a, whole_like(name, x, value));
  };
  const auto negated = [&](const View& a) { return integer_map(name, IntegerOp::subtract, whole_like(name, x, 0), a); };
  const auto [p, q] = constants;
  if (function == ElementwiseOp::abs)
    return x.dtype() == DType::uint8 ? copied(x, x.dtype()) : integer_map(name, IntegerOp::maximum, x, negated(x));
  if (function == ElementwiseOp::clamp) {
    require(p == std::trunc(p) && q == std::trunc(q), "clamp: the limits of ", x.dtype(), " values must be whole");
    const auto limit = [&](double value) { return filled(x.device(), x.dtype(), {}, value); };  // it saturates
    return integer_map(name, IntegerOp::minimum, integer_map(name, IntegerOp::maximum, x, limit(p)), limit(q));
  }
  require(function == ElementwiseOp::affine, name, ": wants floating values but got ", x.dtype(), "; cast them first");

  if (p == -1) return integer_map(name, IntegerOp::subtract, whole_like(name, x, q), x);
  if (q == 0) return with(IntegerOp::multiply, x, p);
  // A negative constant is subtracted, so that it suits uint8 too.
  return with(q < 0 ? IntegerOp::subtract : IntegerOp::add, p == 1 ? x : with(IntegerOp::multiply, x, p), std::abs(q));
}

/// otherwise + mask (chosen - otherwise), which is exact because it wraps around.
[[gnu::noinline]] inline View integer_where(const View& mask, const View& chosen, const View& otherwise) {
  require(chosen.dtype() == otherwise.dtype(), "where: got both ", chosen.dtype(), " and ", otherwise.dtype(),
          "; cast one of them");
  const DType type = chosen.dtype() == DType::boolean ? DType::uint8 : chosen.dtype();
  const View base = as_type(otherwise, type);
  const View change = integer_map("where", IntegerOp::subtract, as_type(chosen, type), base);
  const View taken = integer_map("where", IntegerOp::multiply, change, as_type(as_type(mask, DType::boolean), type));
  return as_type(integer_map("where", IntegerOp::add, base, taken), chosen.dtype());
}

}  // namespace graphdepth::detail

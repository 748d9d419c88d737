#include "backend/array.hpp"

#include <algorithm>

namespace graphdepth::testing {
namespace {

struct FloatFormat {
  int digits, min_exponent;
  double overflow;
};

FloatFormat float_format(DType type) {
  switch (type) {
    case DType::float16: return {11, -13, 0x1p16};
    case DType::bfloat16: return {8, -125, 0x1p128};
    case DType::float32: return {24, -125, 0x1p128};
    default: return {53, -1021, infinity};
  }
}

double truncate_to(DType type, double value) {
  const double limit = type == DType::int32 ? 0x1p31 : 0x1p63;
  if (type == DType::boolean) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  return type == DType::uint8 ? std::clamp(std::trunc(value), 0.0, 255.0)
                              : std::clamp(std::trunc(value), -limit, limit - 1);
}

}  // namespace

double round_to(DType type, double value) {
  if (!is_floating(type)) return truncate_to(type, value);
  if (type == DType::float64 || !std::isfinite(value)) return value;
  if (type != DType::float32) value = round_to(DType::float32, value);  // As PyTorch does.
  const FloatFormat format = float_format(type);
  int exponent = 0;
  std::frexp(value, &exponent);
  const double spacing = std::ldexp(1.0, std::max(exponent, format.min_exponent) - format.digits);
  const double nearest = std::nearbyint(value / spacing) * spacing;
  return std::abs(nearest) < format.overflow ? nearest : std::copysign(infinity, value);
}

double roundoff(DType type) { return is_floating(type) ? std::ldexp(1.0, -float_format(type).digits) : 0; }

std::vector<Index> element_offsets(const Shape& shape, const Shape& strides) {
  std::vector<Index> offsets{0};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Index size = shape[axis];
    const Index stride = strides[axis];
    std::vector<Index> finer;
    finer.reserve(offsets.size() * size);
    for (const Index offset : offsets) {
      for (Index i = 0; i < size; ++i) finer.push_back(offset + i * stride);
    }
    offsets = std::move(finer);
  }
  return offsets;
}

Array Array::exactly(DType element, const Shape& sizes, const std::vector<double>& numbers) {
  Array array(element, sizes);
  for (Index i = 0; i < array.size(); ++i) array[i] = Rounded::exact(round_to(element, numbers.at(i)));
  return array;
}

Array Array::exact() const {
  Array copy = *this;
  for (Rounded& number : copy.values) number.variance = 0;
  return copy;
}

Array Array::broadcast(const Shape& to) const {
  Shape strides = shape.packed_strides();
  for (int axis = 0; axis < to.rank(); ++axis) {
    if (shape[axis] == 1) strides[axis] = 0;
  }
  Array repeated(type, to);
  std::ranges::transform(element_offsets(to, strides), repeated.values.begin(), [&](Index i) { return values[i]; });
  return repeated;
}

double Array::root_mean_square() const {
  double sum = 0;
  for (const Rounded& number : values) sum += number.value * number.value;
  return std::sqrt(sum / static_cast<double>(size()));
}

}  // namespace graphdepth::testing

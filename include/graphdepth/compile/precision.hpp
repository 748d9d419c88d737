#pragma once

#include <string_view>

#include "graphdepth/backend/cpu/device.hpp"

namespace graphdepth {

/// What convolutions and linear layers multiply in, on any device. A GPU holds their operands in that type. A CPU's
/// tensors stay float32, and its kernels round them.
// It is no enum so that a program links only the kernels of the precisions that it names.
class Precision {
 public:
  static const Precision float32, bfloat16, float16, int8, w8a16;

  /// Tensors of that type, whatever the device.
  constexpr Precision(DType type) : Precision(to_string(type), type, nullptr) {}

  static Precision named(std::string_view name) {
    for (const Precision& precision : {float32, bfloat16, float16, int8, w8a16}) {
      if (name == precision.name_) return precision;
    }
    fail("the precision must be float32, bfloat16, float16, int8 or w8a16, not '", name, "'");
  }

  /// The device with this precision's kernels that shares the memory of `device`.
  Device device_for(const Device& device) const {
    if (device.memory().is_host()) return cpu_ != nullptr ? cpu_() : device;
    require(is_floating(type_), name_, " is for the CPU; on a GPU use Precision::float16");
    return device;
  }

  /// The type of the tensors there.
  DType dtype_on(const Device& device) const {
    return device.memory().is_host() && cpu_ != nullptr ? DType::float32 : type_;
  }

  bool operator==(const Precision& other) const { return std::string_view(name_) == other.name_; }
  const char* name() const { return name_; }

 private:
  constexpr Precision(const char* name, DType type, Device (*cpu)()) : name_(name), type_(type), cpu_(cpu) {}

  const char* name_;
  DType type_;
  Device (*cpu_)();
};

inline constexpr Precision Precision::float32{DType::float32};
inline constexpr Precision Precision::float16{DType::float16};
inline constexpr Precision Precision::bfloat16{"bfloat16", DType::bfloat16, &cpu_bfloat16_device};
inline constexpr Precision Precision::int8{"int8", DType::uint8, &cpu_int8_device};
/// int8 weights and int16 activations.
inline constexpr Precision Precision::w8a16{"w8a16", DType::uint8, &cpu_w8a16_device};

inline const char* to_string(const Precision& precision) { return precision.name(); }

}  // namespace graphdepth

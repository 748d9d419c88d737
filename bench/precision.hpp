#pragma once

#include <graphdepth/backend/cpu/device.hpp>
#include <string_view>

namespace graphdepth::bench {

inline Device device_for(std::string_view precision) {
  return precision == "int8" ? cpu_int8_device() : precision == "bfloat16" ? cpu_bfloat16_device() : cpu_device();
}

}  // namespace graphdepth::bench

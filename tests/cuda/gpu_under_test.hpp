#pragma once

#include <doctest/doctest.h>

#include "backend/devices.hpp"
#include "graphdepth/backend/cuda/device.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {

/// Which GPU `devices_under_test` uses. Defined beside it.
int ordinal_under_test();

/// With the options that users get by default.
inline Device gpu_under_test() { return cuda_device({.ordinal = ordinal_under_test()}); }
inline std::vector<DType> types_under_test() { return devices_under_test().front().types; }

}  // namespace graphdepth::testing

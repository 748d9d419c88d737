#pragma once

#include <functional>
#include <string>
#include <vector>

#include "graphdepth/core/device.hpp"
#include "graphdepth/core/scalar.hpp"

namespace graphdepth::testing {

struct TestDevice {
  Device device;
  std::vector<DType> types;        ///< The floating types it computes in.
  std::function<void()> set_up{};  ///< Called before each case on this device.
  std::string note{};              ///< Tells entries of one device apart in failure messages.
};

/// Defined by each program that links the back-end cases.
std::vector<TestDevice> devices_under_test();

}  // namespace graphdepth::testing

#include "backend/devices.hpp"
#include "graphdepth/backend/cpu/device.hpp"

namespace graphdepth::testing {

std::vector<TestDevice> devices_under_test() {
  std::vector<TestDevice> devices;
  const auto add = [&](const Device& device, DType type, int threads) {
    devices.push_back({device, {type}, [threads] { set_cpu_threads(threads); }, text(threads, " threads")});
  };
  for (const InstructionSet instructions : available_instruction_sets()) {
    add(cpu_device(instructions), DType::float32, 1);
    add(cpu_device(instructions), DType::float32, 3);
  }
  add(cpu_device(), DType::float64, 3);
  return devices;
}

}  // namespace graphdepth::testing

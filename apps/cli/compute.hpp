#pragma once

#include <graphdepth/backend/cpu/device.hpp>
#include <graphdepth/models/auto_precision.hpp>
#include <string>

#include "commands.hpp"
#include "console.hpp"
#include "program.hpp"

#ifdef GRAPHDEPTH_WITH_CUDA
#include <graphdepth/backend/cuda/device.hpp>
#endif

namespace graphdepth::cli {

struct ComputeArguments {
  std::string device = "auto", precision, tuning_file;
  int threads = 0;
};

inline InstructionSet instructions_of(const std::string& device) {
  return device == "cpu:baseline" ? InstructionSet::baseline
         : device == "cpu:avx2"   ? InstructionSet::avx2
         : device == "cpu:avx512" ? InstructionSet::avx512
                                  : available_instruction_sets().back();
}

inline bool is_quantized(const std::string& precision) { return precision == "int8" || precision == "w8a16"; }

inline Device choose_device(const ComputeArguments& arguments, [[maybe_unused]] int gpu) {
  const auto& [name, precision, tuning_file, threads] = arguments;
  require(!(is_quantized(precision) && name == "cuda"), precision, " is for the CPU; on a GPU use --precision float16");
#ifdef GRAPHDEPTH_WITH_CUDA
  if (name == "cuda" || (name == "auto" && !is_quantized(precision) && cuda_available(gpu)))
    return cuda_device({.ordinal = gpu, .tuning_file = tuning_file});
#endif
  require(name != "cuda",
          "this program was built without CUDA; build it with -DGRAPHDEPTH_CUDA=ON, or use --device cpu");
  const InstructionSet instructions = instructions_of(name);
  if (precision == "bfloat16") {
    require(instructions == InstructionSet::avx512, "on a CPU bfloat16 needs AVX-512; use float32, or int8 to predict");
    return cpu_bfloat16_device();
  }
  if (precision == "w8a16") return cpu_w8a16_device(instructions);
  return precision == "int8" ? cpu_int8_device(instructions, !name.starts_with("cpu:")) : cpu_device(instructions);
}

inline bool has_bfloat16([[maybe_unused]] const Device& gpu) {
#ifdef GRAPHDEPTH_WITH_CUDA
  return cuda_has_bfloat16(gpu);
#else
  return false;
#endif
}

/// The type of the tensors. A CPU's narrow formats are its device's affair.
inline DType precision_on(const Device& device, const std::string& name, bool trains) {
  const bool on_cpu = device.memory().is_host();
  // Gradients need bfloat16's range, and metres need float16's digits.
  if (name.empty()) return on_cpu ? DType::float32 : trains && has_bfloat16(device) ? DType::bfloat16 : DType::float16;
  return Precision::named(name).dtype_on(device);
}

inline std::string precision_name(const ComputeArguments& arguments, DType chosen) {
  return arguments.precision.empty() ? text(chosen) : arguments.precision;
}

/// Names the precision for predicting with `weights` on a CPU, unless one is named. A missing file is reported later.
inline void choose_precision(ComputeArguments& arguments, const std::filesystem::path& weights,
                             const Placement& placement) {
  if (arguments.precision.empty() && exists(weights) && choose_device(arguments, placement.gpu).memory().is_host())
    arguments.precision = auto_precision(Safetensors::open(weights), instructions_of(arguments.device)).name();
}

/// Sets the thread count, and says what was chosen.
inline Compute choose_compute(const ComputeArguments& arguments, bool trains, const Placement& placement) {
  set_cpu_threads(arguments.threads > 0 ? arguments.threads : placement.threads);
  require(!(is_quantized(arguments.precision) && trains), arguments.precision,
          " only predicts; train in float32, then predict with --precision ", arguments.precision);
  const Device device = choose_device(arguments, placement.gpu);
  const DType precision = precision_on(device, arguments.precision, trains);
  const int ranks = placement.hosts->size();
  note("Device: ", device, ", ", precision_name(arguments, precision), ", ", counted(cpu_threads(), "thread"),
       ranks > 1 ? text(", on each of ", ranks, " ranks") : "");
  const bool on_cpu = device.memory().is_host();
  const double ranks_on_cpu = placement.hosts->total(double(on_cpu));
  require(ranks_on_cpu == (on_cpu ? ranks : 0), "only some ranks found a GPU; choose one kind with --device");
  return {device, precision, on_cpu || ranks == 1 || !trains ? placement.hosts : placement.join_gpus(device)};
}

}  // namespace graphdepth::cli

#pragma once

#include <cstdint>
#include <vector>

#include "graphdepth/ops/backend.hpp"
#include "graphdepth/util/caching_allocator.hpp"

namespace graphdepth {

/// `baseline` is what every CPU of the architecture has: NEON on 64-bit Arm, SSE2 on x86-64.
enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

/// Those that this CPU runs, the fastest last.
GRAPHDEPTH_COMPILED std::vector<InstructionSet> available_instruction_sets();

/// The CPU, for inference and training in float32 and, more slowly, float64.
GRAPHDEPTH_COMPILED Device cpu_device();
GRAPHDEPTH_COMPILED Device cpu_device(InstructionSet instructions);

/// The CPU, for float32 inference alone. A program that uses only this one links no training kernels.
GRAPHDEPTH_COMPILED Device cpu_inference_device();

/// The CPU, for a `Predictor` or a `Program` whose convolutions round their weights to 8 bits and their inputs to
/// 8 or 16. It is faster and holds a quarter of the weights' memory, and needs no calibration. Tensors stay float32.
GRAPHDEPTH_COMPILED Device cpu_int8_device();
/// With `extensions` it adds the dot products that the CPU has for that set: AVX-VNNI, or Arm's DotProd and I8MM.
GRAPHDEPTH_COMPILED Device cpu_int8_device(InstructionSet instructions, bool extensions = false);

/// As `cpu_int8_device`, but inputs always get 16 bits. So weights that are stored in int8 lose next to nothing.
GRAPHDEPTH_COMPILED Device cpu_w8a16_device();
GRAPHDEPTH_COMPILED Device cpu_w8a16_device(InstructionSet instructions);

/// The CPU, for inference and training whose convolutions and linear layers round their operands to bfloat16.
/// Tensors and sums stay float32. It throws unless `cpu_has_bfloat16()`.
GRAPHDEPTH_COMPILED Device cpu_bfloat16_device();
GRAPHDEPTH_COMPILED bool cpu_has_bfloat16();

/// How many threads compute, the caller's included. 0 restores the default, one for each core.
GRAPHDEPTH_COMPILED void set_cpu_threads(int count);
GRAPHDEPTH_COMPILED int cpu_threads();

/// The memory behind the CPU's tensors.
GRAPHDEPTH_COMPILED CachingAllocator& cpu_allocator();

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/backend/cpu/device.ipp"
#endif

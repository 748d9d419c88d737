#pragma once

#include "graphdepth/backend/cpu/backend.hpp"
#include "graphdepth/backend/cpu/device.hpp"

namespace graphdepth {
namespace cpu {

template <class Target, bool trains>
Device device_of(const char* name) {
  static auto* const inference = new InferenceKernels<Target, trains>;
  if constexpr (trains) {
    static auto* const training = new TrainingKernels<Target>;
    return {name, HostMemory::instance(), *inference, training};
  } else {
    return {name, HostMemory::instance(), *inference};
  }
}

template <bool trains>
Device device_with([[maybe_unused]] InstructionSet instructions) {
#if defined(__x86_64__)
  if (instructions == InstructionSet::avx512) return device_of<avx512::Target, trains>("cpu (AVX-512)");
  if (instructions == InstructionSet::avx2) return device_of<avx2::Target, trains>("cpu (AVX2)");
  return device_of<baseline::Target, trains>("cpu (SSE2)");
#elif defined(__aarch64__)
  return device_of<baseline::Target, trains>("cpu (NEON)");
#else
  return device_of<baseline::Target, trains>("cpu");
#endif
}

inline InstructionSet fastest_instruction_set() {
#ifdef __x86_64__
  __builtin_cpu_init();  // a host may call from a static constructor
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    const bool wide =
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    return wide ? InstructionSet::avx512 : InstructionSet::avx2;
  }
#endif
  return InstructionSet::baseline;
}

}  // namespace cpu

GRAPHDEPTH_COMPILED std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets{InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512};
  while (sets.back() != cpu::fastest_instruction_set()) sets.pop_back();
  return sets;
}

GRAPHDEPTH_COMPILED Device cpu_device() { return cpu::device_with<true>(cpu::fastest_instruction_set()); }

GRAPHDEPTH_COMPILED Device cpu_device(InstructionSet instructions) {
  require(instructions <= cpu::fastest_instruction_set(), "this processor lacks ",
          instructions == InstructionSet::avx2 ? "AVX2" : "AVX-512");
  return cpu::device_with<true>(instructions);
}

GRAPHDEPTH_COMPILED Device cpu_inference_device() { return cpu::device_with<false>(cpu::fastest_instruction_set()); }

GRAPHDEPTH_COMPILED void set_cpu_threads(int count) {
  require(count >= 0 && count <= 1024, "the number of threads must be from 0 (one for each core) to 1024, not ", count);
  cpu::thread_pool().set_threads(count);
}

GRAPHDEPTH_COMPILED int cpu_threads() { return cpu::thread_pool().threads(); }

GRAPHDEPTH_COMPILED CachingAllocator& cpu_allocator() { return cpu::HostMemory::instance().allocator(); }

}  // namespace graphdepth

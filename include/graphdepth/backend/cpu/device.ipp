#pragma once

#ifdef __aarch64__
#include <sys/auxv.h>
#endif

#include "graphdepth/backend/cpu/device.hpp"

// Unoptimised kernels are twenty times as slow, so a host's debug build still gets optimised ones.
#if !defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("O2", "inline")
#include "graphdepth/backend/cpu/backend.hpp"
#pragma GCC pop_options
#else
#include "graphdepth/backend/cpu/backend.hpp"
#endif

namespace graphdepth {
namespace cpu {

enum class Use : std::uint8_t { everything, inference };

template <class Target, Use use>
Device device_of(const char* name) {
  static auto* const inference = new InferenceKernels<Target, use == Use::everything>;
  if constexpr (use == Use::everything) {
    static auto* const training = new TrainingKernels<Target>;
    return {name, HostMemory::instance(), *inference, training};
  } else {
    return {name, HostMemory::instance(), *inference};
  }
}

template <class Target, Int8Instructions instructions>
Device int8_device_of(const char* name) {
  static auto* const inference = new LowpKernels<Target, AsInt8<instructions>>;
  return {name, HostMemory::instance(), *inference};
}

#if defined(__x86_64__)
inline constexpr const char* baseline_name = "cpu (SSE2)";
#elif defined(__aarch64__)
inline constexpr const char* baseline_name = "cpu (NEON)";
#else
inline constexpr const char* baseline_name = "cpu";
#endif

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

inline void require_available(InstructionSet instructions) {
  require(instructions <= fastest_instruction_set(), "this CPU lacks ",
          instructions == InstructionSet::avx2 ? "AVX2" : "AVX-512");
}

template <Use use>
Device device_with(InstructionSet instructions) {
  require_available(instructions);
#if defined(__x86_64__)
  if (instructions == InstructionSet::avx512) return device_of<avx512::Target, use>("cpu (AVX-512)");
  if (instructions == InstructionSet::avx2) return device_of<avx2::Target, use>("cpu (AVX2)");
#endif
  return device_of<baseline::Target, use>(baseline_name);
}

}  // namespace cpu

GRAPHDEPTH_COMPILED std::vector<InstructionSet> available_instruction_sets() {
  std::vector<InstructionSet> sets{InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512};
  while (sets.back() != cpu::fastest_instruction_set()) sets.pop_back();
  return sets;
}

GRAPHDEPTH_COMPILED Device cpu_device() { return cpu_device(cpu::fastest_instruction_set()); }

GRAPHDEPTH_COMPILED Device cpu_device(InstructionSet instructions) {
  return cpu::device_with<cpu::Use::everything>(instructions);
}

GRAPHDEPTH_COMPILED Device cpu_inference_device() {
  return cpu::device_with<cpu::Use::inference>(cpu::fastest_instruction_set());
}

GRAPHDEPTH_COMPILED Device cpu_int8_device() { return cpu_int8_device(cpu::fastest_instruction_set(), true); }

GRAPHDEPTH_COMPILED Device cpu_int8_device(InstructionSet instructions, [[maybe_unused]] bool extensions) {
  using namespace cpu;
  using enum Int8Instructions;
  require_available(instructions);
#if defined(__x86_64__)
  if (instructions == InstructionSet::avx512 && __builtin_cpu_supports("avx512vnni") != 0)
    return int8_device_of<avx512::Target, dot>("cpu (AVX-512)");
  if (instructions != InstructionSet::baseline) {
    return extensions && __builtin_cpu_supports("avxvnni") != 0 ? int8_device_of<avx2::Target, dot>("cpu (AVX-VNNI)")
                                                                : int8_device_of<avx2::Target, widened>("cpu (AVX2)");
  }
#elif defined(__aarch64__)
  constexpr unsigned long i8mm = 1UL << 13;  // HWCAP2_I8MM, which older headers lack
  if (extensions && (getauxval(AT_HWCAP2) & i8mm) != 0) return int8_device_of<baseline::Target, mmla>("cpu (I8MM)");
  if (extensions && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    return int8_device_of<baseline::Target, dot>("cpu (DotProd)");
#endif
  return int8_device_of<baseline::Target, widened>(baseline_name);
}

GRAPHDEPTH_COMPILED Device cpu_w8a16_device() { return cpu_w8a16_device(cpu::fastest_instruction_set()); }

GRAPHDEPTH_COMPILED Device cpu_w8a16_device(InstructionSet instructions) {
  using namespace cpu;
  using enum Int8Instructions;
  require_available(instructions);
#ifdef __x86_64__
  if (instructions == InstructionSet::avx512 && __builtin_cpu_supports("avx512vnni") != 0)
    return int8_device_of<avx512::Target, widened>("cpu (AVX-512)");
  if (instructions != InstructionSet::baseline) return int8_device_of<avx2::Target, widened>("cpu (AVX2)");
#endif
  return int8_device_of<baseline::Target, widened>(baseline_name);
}

GRAPHDEPTH_COMPILED bool cpu_has_bfloat16() {
#ifdef __x86_64__
  return cpu::fastest_instruction_set() == InstructionSet::avx512 && __builtin_cpu_supports("avx512bf16") != 0 &&
         __builtin_cpu_supports("avx512vnni") != 0;
#else
  return false;
#endif
}

GRAPHDEPTH_COMPILED Device cpu_bfloat16_device() {
#ifdef __x86_64__
  if (cpu_has_bfloat16()) {
    static auto* const inference = new cpu::LowpKernels<cpu::avx512::Target, cpu::AsBfloat16>;
    static auto* const training = new cpu::Bfloat16TrainingKernels<cpu::avx512::Target>;
    return {"cpu (AVX-512)", cpu::HostMemory::instance(), *inference, training};
  }
#endif
  fail("this CPU has no bfloat16 products (AVX-512 BF16); use float32, or int8 to predict");
}

GRAPHDEPTH_COMPILED void set_cpu_threads(int count) {
  require(count >= 0 && count <= 1024, "the number of threads must be from 0 (one for each core) to 1024, not ", count);
  cpu::thread_pool().set_threads(count);
}

GRAPHDEPTH_COMPILED int cpu_threads() { return cpu::thread_pool().threads(); }

GRAPHDEPTH_COMPILED CachingAllocator& cpu_allocator() { return cpu::HostMemory::instance().allocator(); }

}  // namespace graphdepth

#pragma once

#include <cstdint>

namespace graphdepth::cpu {

/// Treats denormal numbers as zero on this thread while it lives. Trained networks hold many, in dead channels, and
/// each one costs some CPUs a hundred cycles.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(mode()) { set_mode(saved_ | flush); }
  ~FlushDenormals() { set_mode(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t flush = 0x8040;  // results and operands
  static std::uint64_t mode() { return __builtin_ia32_stmxcsr(); }
  static void set_mode(std::uint64_t bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t flush = 1U << 24;
  static std::uint64_t mode() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
  static constexpr std::uint64_t flush = 0;
  static std::uint64_t mode() { return 0; }
  static void set_mode(std::uint64_t /*bits*/) {}
#endif
  std::uint64_t saved_;
};

/// The instructions that multiply int8 operands.
enum class Int8Instructions : std::uint8_t {
  widened,  ///< None: the operands are widened to int16.
  dot,      ///< VNNI's vpdpbusd, or Arm's sdot.
  mmla,     ///< Arm's smmla, from I8MM.
};

/// Whether int16 multiplies faster than float32.
#if defined(__x86_64__)
inline constexpr bool has_int16_dot = true;
#else
inline constexpr bool has_int16_dot = false;
#endif

/// AMD's third-level cache streams nearly as fast as the second, so there larger blocks, which repeat less work, win.
inline bool has_fast_shared_cache() {
#if defined(__x86_64__)
  return __builtin_cpu_is("amd") != 0;
#else
  return false;
#endif
}

/// Lets the core's other hardware thread run during a busy wait.
inline void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace graphdepth::cpu

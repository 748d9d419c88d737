#pragma once

#include <cstddef>
#include <memory>

#ifndef __x86_64__
#include <ucontext.h>
#endif

namespace graphdepth::hosted {

/// A function with a stack of its own, which runs until it pauses. The function must never return.
class Fiber {
 public:
  explicit Fiber(void (*function)());

  void resume();
  /// From inside the fiber that is running.
  static void pause();

 private:
#ifdef __x86_64__
  using Context = void*;  // swapcontext makes a system call, and is thirty times slower.
#else
  using Context = ucontext_t;
#endif
  static constexpr std::size_t stack_bytes = 128 << 10;

  static void start();

  static inline Fiber* running_ = nullptr;
  void (*function_)();
  std::unique_ptr<std::byte[]> stack_{new std::byte[stack_bytes]};
  Context own_{}, resumer_{};
  const void* resumer_stack_ = nullptr;
  std::size_t resumer_stack_bytes_ = 0;
};

}  // namespace graphdepth::hosted

#include "cuda/hosted/fiber.hpp"

#include <algorithm>

// AddressSanitizer must be told of each change of stack. Without it these are null.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* stack, std::size_t bytes);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** stack, std::size_t* bytes);
// NOLINTEND(bugprone-reserved-identifier)

#ifdef __x86_64__
extern "C" void graphdepth_switch_stacks(void** from, void* const* to);
asm(R"(
  .pushsection .text
  .globl graphdepth_switch_stacks
graphdepth_switch_stacks:
  .irp saved, rbp, rbx, r12, r13, r14, r15
    push %\saved
  .endr
  mov %rsp, (%rdi)
  mov (%rsi), %rsp
  .irp saved, r15, r14, r13, r12, rbx, rbp
    pop %\saved
  .endr
  pop %rax
  jmp *%rax
  .popsection
)");
#else
#define graphdepth_switch_stacks swapcontext
#endif

namespace graphdepth::hosted {
namespace {

void leave_for(void** saved, const void* stack, std::size_t bytes) {
  if (__sanitizer_start_switch_fiber != nullptr) __sanitizer_start_switch_fiber(saved, stack, bytes);
}

void arrive_from(void* saved, const void** stack, std::size_t* bytes) {
  if (__sanitizer_finish_switch_fiber != nullptr) __sanitizer_finish_switch_fiber(saved, stack, bytes);
}

}  // namespace

Fiber::Fiber(void (*function)()) : function_(function) {
#ifdef __x86_64__
  // Six registers, where to go, and a return address that ends stack traces.
  void** frame = reinterpret_cast<void**>(stack_.get() + stack_bytes) - 8;
  std::fill_n(frame, 8, nullptr);
  frame[6] = reinterpret_cast<void*>(&start);
  own_ = frame;
#else
  getcontext(&own_);
  own_.uc_stack = {.ss_sp = stack_.get(), .ss_flags = 0, .ss_size = stack_bytes};
  makecontext(&own_, start, 0);
#endif
}

void Fiber::start() {
  arrive_from(nullptr, &running_->resumer_stack_, &running_->resumer_stack_bytes_);
  running_->function_();
}

void Fiber::resume() {
  void* saved = nullptr;
  running_ = this;
  leave_for(&saved, stack_.get(), stack_bytes);
  graphdepth_switch_stacks(&resumer_, &own_);
  arrive_from(saved, nullptr, nullptr);
}

void Fiber::pause() {
  void* saved = nullptr;
  Fiber& self = *running_;
  leave_for(&saved, self.resumer_stack_, self.resumer_stack_bytes_);
  graphdepth_switch_stacks(&self.own_, &self.resumer_);
  arrive_from(saved, &self.resumer_stack_, &self.resumer_stack_bytes_);
}

}  // namespace graphdepth::hosted

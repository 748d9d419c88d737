#include "cuda/hosted/grid.hpp"

#include <atomic>
#include <cstring>
#include <deque>
#include <vector>

#include "cuda/hosted/fiber.hpp"
#include "cuda/hosted/machine.hpp"
#include "graphdepth/core/error.hpp"

namespace graphdepth::hosted {
namespace {

constexpr unsigned warp_threads = 32;
enum class Stop : std::uint8_t { end, block, warp };

std::atomic<Order> order = Order::forward;
const cuda::Launch* running;
Stop stopped_at;
std::array<std::uint64_t, warp_threads> brought, met;
auto& threads = *new std::deque<Fiber>;  // Kernels may still run while statics are destroyed.

struct AsyncCopy {
  void* to;
  const void* from;  ///< Null for zeros.
  int group;
};
struct ThreadState {
  bool has_waited = false;
  int groups = 0;
  std::vector<AsyncCopy> copies;
};
auto& states = *new std::array<ThreadState, 1024>;
auto& shared_memory = *new std::vector<std::byte>;
constexpr std::size_t async_bytes = 16;

unsigned in_order(unsigned lock, unsigned count) { return order == Order::forward ? lock : count - 1 - lock; }

void stop_at(Stop stop) {
  stopped_at = stop;
  Fiber::pause();
}

// A kernel takes its body by reference here (intrinsics.hpp), which is passed as a pointer is.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
void run_thread() {
  for (;; stop_at(Stop::end))
    reinterpret_cast<void (*)(const void*)>(const_cast<void*>(running->kernel))(running->body);
}

/// Gives each of `count` a turn, after which all must have stopped for the same reason.
Stop in_step(unsigned count, const auto& take_turn) {
  const Stop first = take_turn(in_order(0, count));
  for (unsigned lock = 1; lock < count; ++lock) {
    if (take_turn(in_order(lock, count)) == first) continue;
    threads.clear();
    fail("some threads of block ", blockIdx.x, " skip a barrier or shuffle at which others wait");
  }
  return first;
}

/// A warp runs as far ahead of the others as barriers let it.
Stop run_warp(unsigned warp) {
  for (;; met = brought) {
    const Stop stop = in_step(warp_threads, [&](unsigned lane) {
      threadIdx.x = warp * warp_threads + lane;
      threads[threadIdx.x].resume();
      return stopped_at;
    });
    if (stop != Stop::warp) return stop;
  }
}

}  // namespace

void set_order(Order wanted) { order = wanted; }

void run_grid(const cuda::Launch& launch) {
  running = &launch;
  gridDim = {launch.blocks_across, launch.blocks_down, 1};
  while (threads.size() < launch.threads) threads.emplace_back(run_thread);
  for (unsigned down = 0; down < gridDim.y; ++down) {
    for (unsigned across = 0; across < gridDim.x; ++across) {
      blockIdx = {in_order(across, gridDim.x), in_order(down, gridDim.y), 0};
      shared_memory = std::vector(launch.shared_bytes, std::byte{0xff});
      while (in_step(launch.threads / warp_threads, run_warp) != Stop::end) continue;
      for (unsigned thread = 0; thread < launch.threads; ++thread) {
        require(std::exchange(states[thread].has_waited, false), "a thread does not wait for the previous kernel");
        require(states[thread].copies.empty(), "a thread ends before its asynchronous copies");
      }
    }
  }
}

void* dynamic_shared_memory() { return shared_memory.data(); }
void wait_for_previous_kernel() { states[threadIdx.x].has_waited = true; }

void cp_async(void* shared, const void* global, bool read) {
  ThreadState& state = states[threadIdx.x];
  if (!state.has_waited || std::bit_cast<std::uintptr_t>(global) % async_bytes != 0)
    record_violation("cp.async is not aligned, or comes before the wait for the previous kernel");
  std::memset(shared, 0xff, async_bytes);
  state.copies.push_back({shared, read ? global : nullptr, state.groups});
}

void cp_async_commit() { ++states[threadIdx.x].groups; }

void cp_async_wait(int pending_groups) {
  ThreadState& state = states[threadIdx.x];
  std::erase_if(state.copies, [&](const AsyncCopy& copy) {
    if (copy.group >= state.groups - pending_groups) return false;
    copy.from != nullptr ? std::memcpy(copy.to, copy.from, async_bytes) : std::memset(copy.to, 0, async_bytes);
    return true;
  });
}

void wait_for_block() { stop_at(Stop::block); }

const std::array<std::uint64_t, warp_threads>& meet_warp(std::uint64_t mine) {
  brought[threadIdx.x % warp_threads] = mine;
  stop_at(Stop::warp);
  return met;
}

}  // namespace graphdepth::hosted

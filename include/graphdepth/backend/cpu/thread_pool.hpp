#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "graphdepth/backend/cpu/processor.hpp"
#include "graphdepth/core/config.hpp"
#include "graphdepth/core/function_ref.hpp"

namespace graphdepth::cpu {

/// Runs numbered tasks on the calling thread and on workers, which sleep when there has been no work for a moment.
class ThreadPool {
 public:
  using Task = FunctionRef<void(Index)>;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop_workers(); }

  int threads() const { return threads_; }

  /// 0 means one thread for each core.
  void set_threads(int count) {
    const std::lock_guard turn(turn_);
    stop_workers();
    threads_ = count > 0 ? count : cores();
  }

  /// Calls `task(0)` to `task(count - 1)`, in any order. A caller that finds the workers busy does its own tasks.
  [[gnu::noinline]] void run(Index count, Task task) {
    const FlushDenormals flush;
    if (count > 1 && threads_ > 1 && !inside_task()) {
      if (const std::unique_lock turn(turn_, std::try_to_lock); turn) return share_out(count, task);
    }
    for (Index i = 0; i < count; ++i) task(i);
  }

 private:
  // Each thread starts on its own run of tasks, so that it meets the same part of successive tensors, in its cache.
  struct alignas(64) Share {
    std::atomic<Index> next;
    Index end;
  };

  static int cores() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }
  static bool& inside_task() {
    thread_local bool inside = false;
    return inside;
  }

  void share_out(Index count, const Task& task) {
    if (workers_.empty()) start_workers();
    const auto shares = static_cast<Index>(shares_.size());
    for (Index i = 0; i < shares; ++i) {
      shares_[i].next = ceil_div(count * i, shares);
      shares_[i].end = ceil_div(count * (i + 1), shares);
    }
    task_ = &task;
    announce();
    take_tasks(0, task);
    // Waiting only for the workers that joined in means that one which is slow to wake delays nobody.
    task_ = nullptr;
    for (int spins = 0; joined_ != 0; ++spins) spins < spins_before_sleep ? pause() : std::this_thread::yield();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  void take_tasks(std::size_t thread, const Task& task) {
    inside_task() = true;
    try {
      for (std::size_t other = 0; other < shares_.size(); ++other) {
        Share& share = shares_[(thread + other) % shares_.size()];
        for (Index i = share.next++; i < share.end; i = share.next++) task(i);
      }
    } catch (...) {
      const std::lock_guard lock(mutex_);
      failure_ = std::current_exception();
    }
    inside_task() = false;
  }

  void work(std::size_t thread, unsigned seen) {
    const FlushDenormals flush;
    while (!stopping_) {
      for (int spins = 0; round_ == seen && spins < spins_before_sleep; ++spins) pause();
      if (round_ == seen) {
        std::unique_lock lock(mutex_);
        wake_.wait(lock, [&] { return round_ != seen || stopping_; });
      }
      seen = round_;
      ++joined_;
      if (const Task* task = task_) take_tasks(thread, *task);
      --joined_;
    }
  }

  void announce() {
    {
      const std::lock_guard lock(mutex_);
      ++round_;
    }
    wake_.notify_all();
  }

  void start_workers() {
    stopping_ = false;
    shares_ = std::vector<Share>(threads_);
    for (std::size_t thread = 1; thread < shares_.size(); ++thread) {
      workers_.emplace_back([this, thread, seen = round_.load()] { work(thread, seen); });
    }
  }

  void stop_workers() {
    stopping_ = true;
    announce();
    for (std::thread& worker : workers_) worker.join();
    workers_.clear();
  }

  static constexpr int spins_before_sleep = 1 << 13;  // a few tenths of a millisecond

  std::atomic<int> threads_ = cores();
  std::vector<std::thread> workers_;
  std::vector<Share> shares_;
  std::mutex turn_;   // held by the caller that has the workers
  std::mutex mutex_;  // for sleeping, and for failure_
  std::condition_variable wake_;
  std::exception_ptr failure_;
  std::atomic<const Task*> task_ = nullptr;
  std::atomic<unsigned> round_ = 0;
  std::atomic<int> joined_ = 0;
  std::atomic<bool> stopping_ = false;
};

}  // namespace graphdepth::cpu

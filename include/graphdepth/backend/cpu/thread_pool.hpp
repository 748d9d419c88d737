#pragma once

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "graphdepth/backend/cpu/processor.hpp"
#include "graphdepth/core/config.hpp"
#include "graphdepth/core/function_ref.hpp"

namespace graphdepth::cpu {

/// Threads that join their caller in its tasks, and sleep when there has been no work for a moment.
class Workers {
 public:
  using Task = FunctionRef<void(Index)>;

  Workers() = default;
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  /// False, with nothing done, if another caller has the workers or this is one of their tasks.
  bool try_run(int threads, Index count, const Task& task) {
    if (inside_task()) return false;
    const std::unique_lock lock(caller_mutex_, std::try_to_lock);
    if (!lock) return false;
    if (std::ssize(ranges_) != threads) start(threads);
    for (Index i = 0; i < threads; ++i) {
      ranges_[i].next = ceil_div(count * i, threads);
      ranges_[i].end = ceil_div(count * (i + 1), threads);
    }
    task_ = &task;
    announce();
    take_tasks(0, task);
    // Waiting only for the workers that joined in means that one which is slow to wake delays nobody.
    task_ = nullptr;
    for (int spins = 0; joined_ != 0 && spins < spins_before_sleep; ++spins) pause();
    while (joined_ != 0) std::this_thread::yield();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    return true;
  }

  /// Ends the threads. The next run starts new ones.
  void stop() {
    const std::lock_guard lock(caller_mutex_);
    join();
  }

 private:
  // Each thread starts on its own range of tasks, so that it meets the same part of successive tensors, in its cache.
  struct alignas(64) WorkRange {
    std::atomic<Index> next;
    Index end;
  };

  static bool& inside_task() {
    thread_local bool inside = false;
    return inside;
  }

  void take_tasks(std::size_t thread, const Task& task) {
    inside_task() = true;
    try {
      for (std::size_t other = 0; other < ranges_.size(); ++other) {
        WorkRange& range = ranges_[(thread + other) % ranges_.size()];
        // Reading first leaves a finished range's cache line shared. Otherwise every thread would write to every range.
        if (range.next.load(std::memory_order_relaxed) >= range.end) continue;
        for (Index i = range.next++; i < range.end; i = range.next++) task(i);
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

  void start(int threads) {
    join();
    stopping_ = false;
    ranges_ = std::vector<WorkRange>(threads);
    for (std::size_t thread = 1; thread < ranges_.size(); ++thread) {
      threads_.emplace_back([this, thread, seen = round_.load()] { work(thread, seen); });
    }
  }

  void join() {
    stopping_ = true;
    announce();
    for (std::thread& thread : threads_) thread.join();
    threads_.clear();
    ranges_.clear();
  }

  static constexpr int spins_before_sleep = 1 << 13;  // a few tenths of a millisecond

  std::vector<std::thread> threads_;
  std::vector<WorkRange> ranges_;  // the caller's, then one for each worker
  std::mutex caller_mutex_;        // held by the caller that has the workers
  std::mutex mutex_;               // for sleeping, and for failure_
  std::condition_variable wake_;
  std::exception_ptr failure_;
  std::atomic<const Task*> task_ = nullptr;
  std::atomic<unsigned> round_ = 0;
  std::atomic<int> joined_ = 0;
  std::atomic<bool> stopping_ = false;
};

/// Runs numbered tasks on the calling thread and on the process's workers. It goes on working after a `fork`.
class ThreadPool {
 public:
  using Task = Workers::Task;

  int threads() const { return threads_; }

  /// 0 means one thread for each core.
  void set_threads(int count) {
    threads_ = count > 0 ? count : cores();
    workers().stop();
  }

  /// Calls `task(0)` to `task(count - 1)`, in any order. A caller that finds the workers busy does its own tasks.
  [[gnu::noinline]] void run(Index count, Task task) {
    const FlushDenormals flush;
    const int threads = threads_;
    const Index fewest = std::min(min_tasks, count);
    if (count <= 1 || threads == 1 || !workers().try_run(threads, count, task)) {
      for (Index i = 0; i < count; ++i) task(i);
    }
    min_tasks = fewest;
  }

  /// The smallest count of this thread's outermost runs since a profiler set it, which bounds their parallelism.
  static inline thread_local Index min_tasks = 0;

 private:
  static int cores() { return std::max(1, static_cast<int>(std::thread::hardware_concurrency())); }

  /// Never destroyed. A forked child has none of its parent's threads, and its copies of their locks may be held, so it
  /// can neither use nor destroy the old object, and makes a new one in its place.
  static Workers& workers() {
    static auto* const instance = new Workers;
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { std::construct_at(instance); });
    return *instance;
  }

  std::atomic<int> threads_ = cores();
};

}  // namespace graphdepth::cpu

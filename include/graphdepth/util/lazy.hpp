#pragma once

#include <memory>
#include <mutex>

namespace graphdepth::detail {

/// A value that is made when it is first needed. Threads that race may each make one, and all then use the first:
/// making it holds no lock, since it may wait for a device that another of them holds.
template <class T>
class Lazy {
 public:
  const T& get(const auto& make) const {
    std::unique_lock lock(mutex_);
    if (value_) return *value_;
    lock.unlock();
    const std::shared_ptr<const T> made(new T(make()));
    lock.lock();
    if (!value_) value_ = made;
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::shared_ptr<const T> value_;
};

}  // namespace graphdepth::detail

#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>

#include "graphdepth/nn/scope.hpp"

namespace graphdepth::detail {

/// Where each live network lies in memory. C++ cannot list a class's members, so this is how a network finds a member
/// network that is not its submodule, whose weights it would otherwise leave untrained and unsaved.
class ModuleRegistry {
 public:
  using Handle = std::shared_ptr<ModuleState>;

  /// Never destroyed, so that modules may outlive `main`.
  static ModuleRegistry& instance() {
    static auto* const registry = new ModuleRegistry;
    return *registry;
  }

  /// Notes that `handle` belongs to the `size` bytes at `object`. A base class's smaller extent changes nothing.
  [[gnu::noinline]] void add(const Handle& handle, const void* object, std::size_t size) {
    const std::lock_guard lock(mutex_);
    Extent& extent = extents_[&handle];
    if (size > extent.size) extent = {static_cast<const std::byte*>(object), size};
  }

  /// A copy may be a slice, so its extent is unknown until it is used.
  [[gnu::noinline]] void add_copy(const Handle& copy, const Handle& original) {
    const std::lock_guard lock(mutex_);
    if (extents_.contains(&original)) extents_[&copy] = {};
  }

  [[gnu::noinline]] void remove(const Handle& handle) {
    const std::lock_guard lock(mutex_);
    extents_.erase(&handle);
  }

  [[gnu::noinline]] void check_members(const Handle& handle) {
    const std::lock_guard lock(mutex_);
    const auto found = extents_.find(&handle);
    if (found == extents_.end()) return;
    const auto [object, size] = found->second;
    for (auto member = extents_.lower_bound(object), end = extents_.lower_bound(object + size); member != end;
         ++member) {
      Handle state = *static_cast<const Handle*>(member->first);
      while (state && state != handle) state = state->parent.lock();
      require(state != nullptr,
              "a Module has a member Module that was not made from its scope, so that member would not be trained or "
              "saved; declare it as in `Inner inner{scope(\"inner\")}`, or hold it by pointer to keep it apart");
    }
  }

 private:
  struct Extent {
    const std::byte* object = nullptr;
    std::size_t size = 0;
  };

  std::mutex mutex_;
  std::map<const void*, Extent> extents_;  ///< By the address of the module's handle.
};

}  // namespace graphdepth::detail

#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "graphdepth/compile/program.hpp"

namespace graphdepth::detail {

/// A copy of an argument that is no tensor, for which a program is specialised.
class StaticArgument {
 public:
  template <class T>
  static StaticArgument of(const T& value) {
    return {std::make_shared<T>(value),
            [](const void* a, const void* b) -> bool { return *static_cast<const T*>(a) == *static_cast<const T*>(b); },
            typeid(T)};
  }

  bool operator==(const StaticArgument& other) const {
    return *type_ == *other.type_ && equal_(value_.get(), other.value_.get());
  }

 private:
  using Equal = bool (*)(const void*, const void*);
  StaticArgument(std::shared_ptr<const void> value, Equal equal, const std::type_info& type)
      : value_(std::move(value)), equal_(equal), type_(&type) {}

  std::shared_ptr<const void> value_;
  Equal equal_;
  const std::type_info* type_;
};

/// The calls that one program serves.
struct CallSignature {
  Device device;
  std::vector<Program::Input> inputs{};
  std::vector<StaticArgument> statics{};
  bool operator==(const CallSignature&) const = default;
};

/// Traces a function for each signature, and again when its program is stale. A program is lent to one thread at a
/// time, and all share their packed weights.
class ProgramCache {
 public:
  struct Entry {
    CallSignature signature;
    Program program;
    std::shared_ptr<const void> structure{};  ///< The borrower's note of how to nest the results.
  };

  /// Gives its program back at the end of its scope.
  class Lease {
   public:
    Lease(ProgramCache& cache, std::list<Entry> taken) : cache_(cache), taken_(std::move(taken)) {}
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    [[gnu::noinline]] ~Lease() {
      const std::lock_guard lock(cache_.mutex_);
      if (generation_ == cache_.generation_) cache_.idle_.splice(cache_.idle_.begin(), taken_);
    }

    Entry* operator->() { return &taken_.front(); }

   private:
    ProgramCache& cache_;
    std::list<Entry> taken_;
    Index generation_ = cache_.generation_;
  };

  /// Tracing drops the least recently used programs, to leave `capacity` with the new one.
  ProgramCache(const Lowering& lowering, std::size_t capacity, bool owns_weights)
      : lowering_(lowering), capacity_(capacity), packed_weights_(owns_weights) {}

  [[gnu::noinline]] Lease acquire(Tracer::Forward forward, const CallSignature& signature) {
    const std::lock_guard lock(mutex_);
    std::list<Entry> taken;
    if (const auto found = std::ranges::find(idle_, signature, &Entry::signature); found != idle_.end()) {
      if (!found->program.is_stale()) {
        taken.splice(taken.end(), idle_, found);
        return {*this, std::move(taken)};
      }
      idle_.clear();  // The others use the same weights.
    }
    while (idle_.size() >= capacity_) idle_.pop_back();
    taken.push_back({signature, Program(forward, signature.inputs, signature.device, packed_weights_, &lowering_)});
    ++traces_;
    return {*this, std::move(taken)};
  }

  /// Forgets the programs, those on loan too, and the packed weights.
  void clear() {
    const std::lock_guard lock(mutex_);
    idle_.clear();
    packed_weights_.clear();
    ++generation_;
  }

  Index traces() {
    const std::lock_guard lock(mutex_);
    return traces_;
  }

 private:
  Lowering lowering_;
  std::size_t capacity_;
  std::mutex mutex_;
  PackedWeightCache packed_weights_;
  std::list<Entry> idle_;  ///< The latest first.
  Index traces_ = 0, generation_ = 0;
};

}  // namespace graphdepth::detail

#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "graphdepth/compile/trace.hpp"
#include "graphdepth/tensor/autograd.hpp"

namespace graphdepth::detail {

/// Records a function's calls. Those that depend on neither the input nor any state run at once (constant folding).
/// State is a tensor from outside that the function writes in place; it is symbolic while the tracer lives.
class Tracer final : public TraceObserver {
 public:
  using Forward = FunctionRef<std::vector<AnyTensor>(const std::vector<AnyTensor>&)>;

  explicit Tracer(Trace& trace) : trace_(trace) {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() override {
    for (const auto& storage : state_) storage->is_symbolic = false;
  }

  [[gnu::noinline]] void record(Forward forward, const std::vector<AnyTensor>& inputs) {
    for (const AnyTensor& input : inputs) input.view().storage()->is_symbolic = true;
    record_once(forward, inputs);
    if (const std::size_t found = state_.size(); found > 0) {
      // Reads of the state before its first write were folded as constants.
      record_once(forward, inputs);
      require(state_.size() == found, "a traced function must write the same tensors each time it is called");
    }
    check_nothing_escaped(inputs);
  }

  const std::vector<std::shared_ptr<Storage>>& state() const { return state_; }
  /// The tensors from outside whose values have gone into constants.
  const std::vector<std::weak_ptr<Storage>>& folded() const { return folded_; }

  const std::vector<std::weak_ptr<Storage>>& written_inputs() const { return written_inputs_; }
  bool is_from_outside(const Storage& storage) const { return storage.created_version < start_; }

  void on_fold(const View& source) override {
    if (source && is_from_outside(*source.storage())) folded_.emplace_back(source.storage());
  }

  void on_write(const View& target, bool source_is_symbolic) override {
    const std::shared_ptr<Storage>& storage = target.storage();
    if (is_from_outside(*storage)) {
      if (!storage->is_symbolic) state_.push_back(storage);
      if (std::ranges::find(state_, storage) == state_.end()) written_inputs_.emplace_back(storage);
      storage->is_symbolic = true;
      return;
    }
    const auto restores = [&](const op::Copy& reset) { return reset.y.storage() == storage; };
    if (!storage->memory || std::ranges::any_of(trace_.resets, restores)) return;
    if (!source_is_symbolic && !storage->is_symbolic && !trace_.live_ranges().contains(storage.get())) return;
    // A constant of the function's own changes while the program runs, so each run must start from its present values.
    const View bytes(storage, DType::uint8, {storage->bytes}, {1}, 0);
    const View saved = View::allocate(target.device(), DType::uint8, bytes.shape());
    if (bytes.size() > 0) {
      run_on(target.device(), op::Copy{bytes, saved});
      trace_.resets.push_back({saved, bytes});
    }
    storage->is_symbolic = true;
  }

 private:
  void record_once(Forward forward, const std::vector<AnyTensor>& inputs) {
    trace_ = {};
    folded_.clear();
    start_ = next_version();
    const NoGradient inference;
    const ScopedValue tracing(thread_state.trace, &trace_.calls);
    const ScopedValue<TraceObserver*> observing(thread_state.trace_observer, this);
    for (const AnyTensor& result : forward(inputs)) trace_.results.push_back(result.view());
  }

  /// A program cannot repeat an assignment such as `previous = x`, which shows as an owner outside the trace.
  void check_nothing_escaped(const std::vector<AnyTensor>& inputs) const {
    std::map<Storage*, double> owned;
    for (const AnyTensor& input : inputs) owned[input.view().storage().get()] = input.view().ownership();
    for (const op::Copy& reset : trace_.resets) owned[reset.y.storage().get()] += reset.y.ownership();
    trace_.for_each_use([&](const View& view, std::size_t /*position*/, bool /*is_written*/) {
      owned[view.storage().get()] += view.ownership();
    });
    for (const auto& [storage, fraction] : owned) {
      bool is_own = storage->created_version > start_;
      for (const AnyTensor& input : inputs) is_own = is_own || storage == input.view().storage().get();
      require(!is_own || !storage->is_symbolic || fraction > 1 - 1e-9,
              "a traced function kept one of its tensors in a variable outside it, which a program cannot repeat; "
              "return the tensor, or write it into state with copy_from");
    }
  }

  Trace& trace_;
  std::uint64_t start_ = 0;  ///< Storage that is older comes from outside the function.
  std::vector<std::shared_ptr<Storage>> state_;
  std::vector<std::weak_ptr<Storage>> folded_, written_inputs_;
};

}  // namespace graphdepth::detail

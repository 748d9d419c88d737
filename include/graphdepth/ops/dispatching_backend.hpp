#pragma once

#include "graphdepth/ops/backend.hpp"

namespace graphdepth {

/// A back end whose every operation goes to one template, `Derived::dispatch(call)`.
template <class Derived>
class DispatchingBackend : public Backend, public TrainingBackend {
 public:
#define GRAPHDEPTH_DISPATCH(Name) \
  void run(const op::Name& call) final { static_cast<Derived*>(this)->dispatch(call); }
  GRAPHDEPTH_INFERENCE_OPERATIONS(GRAPHDEPTH_DISPATCH)
  GRAPHDEPTH_TRAINING_OPERATIONS(GRAPHDEPTH_DISPATCH)
#undef GRAPHDEPTH_DISPATCH

 private:
  friend Derived;
  DispatchingBackend() = default;
};

}  // namespace graphdepth

#pragma once

#include <memory>
#include <type_traits>

#include "graphdepth/backend/cuda/api.hpp"

namespace graphdepth::cuda {

/// Failures are ignored: at exit the runtime may be gone already.
template <auto Destroy>
struct Deleter {
  void operator()(auto* handle) const { (api.*Destroy).unchecked(handle); }
};

template <class Handle, auto Destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Deleter<Destroy>>;

/// Calls one of the functions that write a new handle through their first argument.
template <class Owner>
Owner create(const auto& entry, auto... arguments) {
  typename Owner::pointer handle = nullptr;
  entry(&handle, arguments...);
  return Owner(handle);
}

using Stream = Owned<cudaStream_t, &Api::cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, &Api::cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, &Api::cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, &Api::cudaGraphExecDestroy>;

inline Stream make_stream() { return create<Stream>(api.cudaStreamCreateWithFlags, cudaStreamNonBlocking); }
inline Event make_event() { return create<Event>(api.cudaEventCreateWithFlags, cudaEventDisableTiming); }

/// Makes what `later` is given from now on wait for what `earlier` holds.
inline void order(cudaStream_t earlier, cudaStream_t later, const Event& event = make_event()) {
  api.cudaEventRecord(event.get(), earlier);
  api.cudaStreamWaitEvent(later, event.get(), 0);
}

template <class Action>
class ScopeExit {
 public:
  explicit ScopeExit(Action action) : action_(action) {}
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;
  ~ScopeExit() { action_(); }

 private:
  Action action_;
};

/// Makes a GPU this thread's current one, and afterwards puts the host's context back. `cudaSetDevice` could
/// not do that: it would make a context on GPU 0 for a thread that had none.
class CurrentGpu {
 public:
  explicit CurrentGpu(int ordinal) {
    api.cuCtxGetCurrent.unchecked(&previous_);
    api.cudaSetDevice.unchecked(ordinal);
  }
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu() { api.cuCtxSetCurrent.unchecked(previous_); }

 private:
  CUcontext previous_ = nullptr;
};

/// Lets this thread allocate while it captures a graph. That is safe if the graph's memory outlives it.
class RelaxedCapture {
 public:
  RelaxedCapture() { api.cudaThreadExchangeStreamCaptureMode.unchecked(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { api.cudaThreadExchangeStreamCaptureMode.unchecked(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

}  // namespace graphdepth::cuda

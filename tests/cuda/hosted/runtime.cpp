// Mocks of the CUDA runtime: memory, streams, events and graphs.
#include <algorithm>
#include <bit>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <memory>
#include <utility>

#include "cuda/hosted/grid.hpp"
#include "cuda/hosted/machine.hpp"

using Work = std::function<void()>;

struct CUctx_st {
  bool exists = false;
};

struct CUgraph_st {
  std::vector<Work> launches;
  bool invalidated = false;
  std::map<cudaStream_t, std::vector<Work>> forks;  ///< Other streams in the capture, with their work since the fork.
};

struct CUgraphExec_st {
  std::shared_ptr<const CUgraph_st> graph;
};

struct CUstream_st {
  int gpu;
  bool destroyed = false;
  std::deque<Work> pending{};
  std::size_t finished = 0;
  std::deque<std::pair<std::size_t, Work>> awaited{};  ///< Other streams' work, by the position that waits for it.
  std::unique_ptr<CUgraph_st> capture{};

  std::size_t submitted() const { return finished + pending.size(); }
  /// Other streams go first, so that one which forgot to wait for this one overtakes it.
  void run_until(std::size_t position) {
    while (!awaited.empty() && awaited.front().first < position) {
      const Work other = std::move(awaited.front().second);
      awaited.pop_front();
      other();
    }
    while (finished < position) {
      const Work next = std::move(pending.front());
      pending.pop_front();
      ++finished;
      next();
    }
  }
};

struct CUevent_st {
  int gpu;
  cudaStream_t stream = nullptr;
  std::size_t position = 0;
  bool is_captured = false;

  void wait() const {
    if (stream != nullptr) stream->run_until(position);
  }
};

namespace graphdepth::hosted {
namespace {

constexpr int pinned_host = -1;

struct Block {
  Index bytes;
  int owner;
};

struct Machine {
  std::recursive_mutex mutex;
  std::map<const std::byte*, Block> blocks;
  std::list<CUstream_st> streams;
  Index allocated = 0;
  Counts counts;
  bool dry = false;
  std::array<CUctx_st, profiles.size()> contexts;
  std::vector<std::string> violations;
};
Machine& machine = *new Machine;  // Tensors may be freed while statics are destroyed.

thread_local int current = -1;
thread_local cudaStream_t capturing = nullptr;
thread_local cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

cudaError_t call(const Work& body) { return enforce(cudaErrorIllegalState, body); }

void require_no_capture(const char* action) {
  require(capturing == nullptr || capture_mode == cudaStreamCaptureModeRelaxed, action, " during a capture");
}

CUstream_st& usable(cudaStream_t stream) {
  require(stream != nullptr && !stream->destroyed, "the default stream, or a destroyed one, is used");
  require(stream->gpu == current, "a stream of GPU ", stream->gpu, " is used while GPU ", current, " is current");
  return *stream;
}

CUstream_st& not_captured(cudaStream_t stream) {
  require(!usable(stream).capture, "a stream that is being captured is waited for or given a graph");
  return *stream;
}

bool owns(int owner, const void* address, Index bytes) {
  const auto* start = static_cast<const std::byte*>(address);
  auto block = machine.blocks.upper_bound(start);
  if (block == machine.blocks.begin()) return false;
  --block;
  return block->second.owner == owner && start - block->first + bytes <= block->second.bytes;
}

void check(int gpu, const std::vector<Extent>& extents) {
  for (const auto& [name, address, bytes, alignment] : extents) {
    require(bytes == 0 || owns(gpu, address, bytes), name, " is not inside an allocation of GPU ", gpu);
    require(reinterpret_cast<std::uintptr_t>(address) % alignment == 0, name, " is not aligned to ", alignment,
            " bytes");
  }
}

cudaError_t allocate(void** address, Index bytes, int owner) {
  const std::lock_guard lock(machine.mutex);
  if (bytes > memory_bytes - machine.allocated) return cudaErrorMemoryAllocation;
  return call([&] {
    require_no_capture("an allocation");
    require(posix_memalign(address, 256, bytes) == 0, "the host has no memory left");
    if (!machine.dry) std::memset(*address, 0xff, bytes);  // NaN in every floating type
    machine.blocks[static_cast<std::byte*>(*address)] = {bytes, owner};
    machine.allocated += bytes;
    ++machine.counts.allocations;
  });
}

void free_block(void* address) {
  const auto is_captured = [](const CUstream_st& stream) { return stream.gpu == current && stream.capture; };
  require(std::none_of(machine.streams.begin(), machine.streams.end(), is_captured), "cudaFree during a capture");
  const auto block = machine.blocks.find(static_cast<std::byte*>(address));
  require(block != machine.blocks.end() && block->second.owner == current, "cudaFree of memory that is not this GPU's");
  machine.allocated -= block->second.bytes;
  machine.blocks.erase(block);
  std::free(address);
}

void copy(void* to, const void* from, Index bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  std::vector<Extent> on_device;
  if (kind != cudaMemcpyDeviceToHost) on_device.push_back({"a copy's target", to, bytes, 1});
  if (kind != cudaMemcpyHostToDevice) on_device.push_back({"a copy's source", from, bytes, 1});
  require(kind != cudaMemcpyHostToDevice || owns(pinned_host, from, bytes), "an upload from memory that is not pinned");
  require(kind != cudaMemcpyDeviceToHost || !owns(current, to, 1), "a download to device memory");
  require(kind == cudaMemcpyDeviceToDevice || !usable(stream).capture, "a transfer during a capture");
  if (kind == cudaMemcpyDeviceToHost) ++machine.counts.downloads;
  enqueue(stream, on_device, [=] { std::memcpy(to, from, bytes); });
}

void enqueue_kernel(const cuda::Launch& launch, bool dependent, cudaStream_t stream) {
  const GpuProfile& profile = profiles.at(usable(stream).gpu);
  require(!dependent || profile.kernels_architecture >= 90, "a dependent launch of code that cannot wait");
  require(launch.shared_bytes == 0 || profile.kernels_architecture >= 80, "a tensor-core kernel runs before sm_80");
  require(Index{launch.shared_bytes} < profile.shared_kilobytes * 1024, "a kernel wants too much shared memory");
  require(launch.blocks_across > 0 && launch.blocks_across < 1U << 31 && launch.blocks_down > 0 &&
              launch.blocks_down < 1U << 16 && launch.threads > 0 && launch.threads <= 1024 && launch.threads % 32 == 0,
          "a grid of ", launch.blocks_across, " by ", launch.blocks_down, " blocks of ", launch.threads, " threads");
  require(launch.body_bytes <= 4096, "a kernel's argument has ", launch.body_bytes, " bytes");
  const auto* first = static_cast<const std::byte*>(launch.body);
  enqueue(stream, {}, [launch, body = std::vector(first, first + launch.body_bytes)] {
    cuda::Launch copied = launch;
    copied.body = body.data();
    run_grid(copied);
  });
}

bool is_forked(cudaStream_t stream) { return capturing != nullptr && capturing->capture->forks.contains(stream); }

/// A fork's work runs as late as it may, when the capturing stream waits for it.
void fork_or_join(cudaStream_t later, cudaStream_t earlier) {
  require(capturing != nullptr, "a captured event is awaited outside its capture");
  CUgraph_st& graph = *capturing->capture;
  if (earlier == capturing) {
    graph.forks.try_emplace(later);
    return;
  }
  require(later == capturing, "two forks of a capture wait for each other");
  graph.launches.append_range(graph.forks.extract(earlier).mapped());
}

void wait_on_host(const CUevent_st& moment) {
  require(!moment.is_captured, "the host waits for a captured event");
  require_no_capture("a wait");
  if (moment.stream != nullptr && moment.stream->finished < moment.position) ++machine.counts.host_waits;
  moment.wait();
}

void replace_device_calls() {
  cuda::Api& api = cuda::api;
  api.cudaGetDeviceCount.unchecked = [](int* count) { return call([&] { *count = profiles.size(); }); };
  api.cudaGetDeviceProperties.unchecked = [](cudaDeviceProp* properties, int gpu) {
    return call([&] {
      std::strcpy(properties->name, "hosted");
      properties->major = profiles.at(gpu).architecture / 10;
      properties->minor = profiles.at(gpu).architecture % 10;
      properties->multiProcessorCount = profiles.at(gpu).multiprocessors;
    });
  };
  api.cudaFuncGetAttributes.unchecked = [](cudaFuncAttributes* attributes, const void*) {
    attributes->ptxVersion = profiles.at(current).kernels_architecture;
    return attributes->ptxVersion > 0 ? cudaSuccess : cudaErrorNoKernelImageForDevice;
  };
  api.cudaSetDevice.unchecked = [](int gpu) { return call([&] { machine.contexts.at(current = gpu).exists = true; }); };
  api.cuCtxGetCurrent.unchecked = [](CUcontext* context) {
    *context = current < 0 ? nullptr : &machine.contexts.at(current);
    return CUDA_SUCCESS;
  };
  api.cuCtxSetCurrent.unchecked = [](CUcontext context) {
    current = context == nullptr ? -1 : int(context - machine.contexts.data());
    return CUDA_SUCCESS;
  };
  api.cudaGetLastError.unchecked = [] { return cudaSuccess; };
  api.cudaMalloc.unchecked = [](void** address, std::size_t bytes) { return allocate(address, bytes, current); };
  api.cudaHostAlloc.unchecked = [](void** address, std::size_t bytes, unsigned) {
    return allocate(address, bytes, pinned_host);
  };
  api.cudaFree.unchecked = [](void* address) { return call([&] { free_block(address); }); };
  api.cudaMemcpyAsync.unchecked = [](void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                                     cudaStream_t stream) {
    return call([&] { copy(to, from, bytes, kind, stream); });
  };
  api.cudaMemsetAsync.unchecked = [](void* to, int value, std::size_t bytes, cudaStream_t stream) {
    // Even in a dry run, since what a GPU sets up then may be used afterwards.
    return call([&] { usable(stream).pending.emplace_back([=] { std::memset(to, value, bytes); }); });
  };
  api.launch.unchecked = [](const cuda::Launch& launch, bool dependent, cudaStream_t stream) {
    return call([&] { enqueue_kernel(launch, dependent, stream); });
  };
}

void replace_stream_calls() {
  cuda::Api& api = cuda::api;
  api.cudaStreamCreateWithFlags.unchecked = [](cudaStream_t* stream, unsigned) {
    return call([&] { *stream = &machine.streams.emplace_back(CUstream_st{current}); });
  };
  api.cudaStreamDestroy.unchecked = [](cudaStream_t stream) { return call([&] { stream->destroyed = true; }); };
  api.cudaStreamSynchronize.unchecked = [](cudaStream_t stream) {
    return call([&] { wait_on_host({current, stream, not_captured(stream).submitted()}); });
  };
  api.cudaEventCreateWithFlags.unchecked = [](cudaEvent_t* event, unsigned) {
    return call([&] { *event = new CUevent_st{current}; });
  };
  api.cudaEventDestroy.unchecked = [](cudaEvent_t event) { return call([&] { delete event; }); };
  api.cudaEventRecord.unchecked = [](cudaEvent_t event, cudaStream_t stream) {
    return call([&] {
      require(event->gpu == usable(stream).gpu, "an event is recorded in a stream of another GPU");
      require(!stream->capture || capturing == stream, "an event lands in another thread's capture");
      *event = {event->gpu, stream, stream->submitted(), stream->capture || is_forked(stream)};
    });
  };
  api.cudaEventSynchronize.unchecked = [](cudaEvent_t event) { return call([&] { wait_on_host(*event); }); };
  api.cudaStreamWaitEvent.unchecked = [](cudaStream_t stream, cudaEvent_t event, unsigned) {
    return call([&] {
      if (event->is_captured) return fork_or_join(stream, event->stream);
      not_captured(stream).awaited.emplace_back(stream->submitted(), [moment = *event] { moment.wait(); });
      stream->pending.emplace_back([] {});
    });
  };
}

void replace_graph_calls() {
  cuda::Api& api = cuda::api;
  api.cudaStreamBeginCapture.unchecked = [](cudaStream_t stream, cudaStreamCaptureMode mode) {
    return call([&] {
      require(mode == cudaStreamCaptureModeThreadLocal && capturing == nullptr,
              "a capture is nested or not thread-local");
      not_captured(stream).capture = std::make_unique<CUgraph_st>();
      capturing = stream;
    });
  };
  api.cudaStreamEndCapture.unchecked = [](cudaStream_t stream, cudaGraph_t* graph) {
    return enforce(cudaErrorStreamCaptureInvalidated, [&] {
      require(std::exchange(capturing, nullptr) == stream, "this thread did not begin the capture that it ends");
      std::unique_ptr<CUgraph_st> captured = std::move(usable(stream).capture);
      if (captured->invalidated) throw ExpectedFailure();
      require(captured->forks.empty(), "a capture ends before a stream has joined it again");
      *graph = captured.release();
    });
  };
  api.cudaStreamIsCapturing.unchecked = [](cudaStream_t stream, cudaStreamCaptureStatus* status) {
    return call([&] {
      const auto& capture = usable(stream).capture;
      *status = !capture               ? cudaStreamCaptureStatusNone
                : capture->invalidated ? cudaStreamCaptureStatusInvalidated
                                       : cudaStreamCaptureStatusActive;
    });
  };
  api.cudaThreadExchangeStreamCaptureMode.unchecked = [](cudaStreamCaptureMode* mode) {
    return call([&] { std::swap(*mode, capture_mode); });
  };
  api.cudaGraphInstantiate.unchecked = [](cudaGraphExec_t* ready, cudaGraph_t graph, unsigned long long) {
    return call([&] { *ready = new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)}; });
  };
  api.cudaGraphLaunch.unchecked = [](cudaGraphExec_t ready, cudaStream_t stream) {
    return call([&] {
      ++machine.counts.graphs;
      machine.counts.launches_in_graphs += std::ssize(ready->graph->launches);
      not_captured(stream).pending.emplace_back([graph = ready->graph] {
        for (const Work& launch : graph->launches) launch();
      });
    });
  };
  api.cudaGraphDestroy.unchecked = [](cudaGraph_t graph) { return call([&] { delete graph; }); };
  api.cudaGraphExecDestroy.unchecked = [](cudaGraphExec_t ready) { return call([&] { delete ready; }); };
}

const struct Installation {
  Installation() {
    cuda::load_libraries();
    replace_device_calls();
    replace_stream_calls();
    replace_graph_calls();
    replace_cudnn_calls();
    replace_cublas_calls();
  }
  // The back end ignores failures in destructors, so they would otherwise go unseen.
  ~Installation() {
    if (machine.violations.empty()) return;
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
} installation;

}  // namespace

std::recursive_mutex& machine_mutex() { return machine.mutex; }
Counts& counts() { return machine.counts; }
int current_gpu() { return current; }
float as_tf32(float value) { return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & ~0x1fffU); }

void record_violation(const std::string& rule) {
  std::fprintf(stderr, "hosted GPU: %s\n", rule.c_str());
  machine.violations.push_back(rule);
}

void enqueue(cudaStream_t stream, const std::vector<Extent>& extents, const Work& work) {
  check(usable(stream).gpu, extents);
  require(capturing == nullptr || capturing == stream || is_forked(stream), "a launch escapes its thread's capture");
  require(!stream->capture || capturing == stream, "a launch lands in another thread's capture");
  if (stream->capture && stream->capture->invalidated) throw ExpectedFailure();
  Work checked = [gpu = stream->gpu, extents, work, dry = machine.dry] {
    check(gpu, extents);
    if (!dry) work();
  };
  if (is_forked(stream)) return capturing->capture->forks[stream].push_back(std::move(checked));
  if (stream->capture) return stream->capture->launches.push_back(std::move(checked));
  stream->pending.push_back(std::move(checked));
  ++machine.counts.eager_launches;
}

void invalidate_captures() {
  for (const CUstream_st& stream : machine.streams) {
    if (stream.capture) stream.capture->invalidated = true;
  }
}

bool has_context(int gpu) { return machine.contexts.at(gpu).exists; }

DryRun::DryRun() { machine.dry = true; }
DryRun::~DryRun() { machine.dry = false; }

Counts take_counts() {
  const std::lock_guard lock(machine.mutex);
  return std::exchange(machine.counts, {});
}

std::vector<std::string> take_violations() {
  const std::lock_guard lock(machine.mutex);
  return std::exchange(machine.violations, {});
}

}  // namespace graphdepth::hosted

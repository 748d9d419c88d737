#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "cuda/hosted/profiles.hpp"
#include "graphdepth/core/config.hpp"

/// The CUDA back end with no GPU. A program that links this folder finds the GPUs of profiles.hpp: our kernels run on
/// fibers, cuDNN makes its real plans, and strict mocks stand in for the calls that need a device. Nothing here is
/// timed.
namespace graphdepth::hosted {

/// Not the default one, so that a call which forgets to select its GPU is caught.
inline constexpr int ordinal = 1;
inline constexpr Index memory_bytes = Index{40} << 30;

/// In which order blocks, warps and threads take their turns. A missing barrier may show in only one.
enum class Order : std::uint8_t { forward, reverse };
void set_order(Order wanted);

/// While this lives, calls are planned, checked and counted but compute nothing, so full-sized models cost little.
struct DryRun {
  DryRun();
  DryRun(const DryRun&) = delete;
  DryRun& operator=(const DryRun&) = delete;
  ~DryRun();
};

/// While this lives, cuDNN offers no engine that fuses anything into a convolution, as it may on another GPU.
struct NoFusedEngines {
  NoFusedEngines();
  NoFusedEngines(const NoFusedEngines&) = delete;
  NoFusedEngines& operator=(const NoFusedEngines&) = delete;
  ~NoFusedEngines();
};

/// cuDNN's next `count` executions fail.
void fail_cudnn_executions(int count);

/// As `cudaDeviceSynchronize` does from another thread of the host.
void invalidate_captures();

/// Whether anything has made a context on that GPU, and the GPU whose context is this thread's, or -1.
bool has_context(int gpu);
int current_gpu();

/// A launch is one kernel of ours, one copy, or one call of cuDNN or cuBLASLt.
struct Counts {
  Index eager_launches = 0, graphs = 0, launches_in_graphs = 0;
  Index allocations = 0, host_waits = 0, downloads = 0, convolution_plans = 0;
  Index on_tensor_cores = 0;   ///< Calls of cuDNN.
  Index off_tensor_cores = 0;  ///< Of those whose channels come in eights, as tensor cores want them.
};
/// Since the last call.
Counts take_counts();

/// The rules that were broken since the last call. Any that are left at exit fail the program.
std::vector<std::string> take_violations();

}  // namespace graphdepth::hosted

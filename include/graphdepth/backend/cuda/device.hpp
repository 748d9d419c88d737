#pragma once

#include <filesystem>
#include <functional>

#include "graphdepth/ops/backend.hpp"

struct CUstream_st;  // What a cudaStream_t points to, so that callers need no CUDA header.

// These are defined in the two units that the CMake target graphdepth::cuda adds.
namespace graphdepth {

struct CudaOptions {
  int ordinal = 0;
  /// Lets float32 convolutions and products round their inputs to 10 bits of mantissa and use the tensor cores.
  bool tf32 = false;
  /// Off, each tensor is an allocation of its own: slow, but compute-sanitizer then knows where it ends.
  bool cache_memory = true;
  /// With a file, each layer's algorithms are timed when it is first met, and the choice is kept there for later runs.
  std::filesystem::path tuning_file{};
};

/// Whether there is a driver, a GPU that runs our kernels, cuDNN and cuBLASLt. `cuda_device` says which is missing.
bool cuda_available(int ordinal = 0);

/// A GPU, for inference and training in float32, float16 and bfloat16.
Device cuda_device(const CudaOptions& options = {});

/// False before Ampere.
bool cuda_has_bfloat16(const Device& device);

/// Calls `work`, and orders what it does on `device` in the caller's `stream`: after what the stream holds
/// now, and before what it is given later. The host does not wait.
void run_in_stream(const Device& device, CUstream_st* stream, const std::function<void()>& work);

/// The two halves of that, as in PyTorch's `wait_stream`. Inside a replayable function the stream joins the capture, so
/// the device must wait for it again before the function ends.
void stream_wait_device(CUstream_st* stream, const Device& device);
void device_wait_stream(const Device& device, CUstream_st* stream);

/// The memory behind a GPU's tensors and replayed functions.
struct CudaMemoryUsage {
  Index reserved = 0, peak_reserved = 0;  // bytes
};
CudaMemoryUsage cuda_memory_usage(const Device& device);

/// Gives the driver back the cached memory that holds no tensor, and starts the peak afresh.
void release_cuda_memory(const Device& device);

}  // namespace graphdepth

#pragma once

// The definitions of what device.hpp declares. Include this in one .cpp file of a program.
#include <map>
#include <mutex>
#include <tuple>

#include "graphdepth/backend/cuda/backend.hpp"
#include "graphdepth/backend/cuda/device.hpp"

namespace graphdepth {
namespace cuda {

/// Asks the driver first, so that a machine with no GPU never loads the large libraries.
inline cudaDeviceProp require_gpu(int ordinal) {
  int count = 0;
  const cudaError_t status = api.cudaGetDeviceCount.unchecked(&count);
  if (status != cudaSuccess) {
    fail("cannot use CUDA: no GPU with a driver for CUDA ", CUDART_VERSION / 1000, " was found (", explain(status),
         ")");
  }
  require(0 <= ordinal && ordinal < count, "cannot use CUDA: there is no GPU ", ordinal, " among the ", count, " here");
  load_libraries();
  cudaDeviceProp properties{};
  api.cudaGetDeviceProperties(&properties, ordinal);
  return properties;
}

inline Gpu& gpu_of(const Device& device) {
  auto* gpu = dynamic_cast<Gpu*>(&device.memory());
  require(gpu != nullptr, "a CUDA device is needed, not ", device);
  return *gpu;
}

struct OpenDevices {
  std::mutex mutex;
  std::map<std::tuple<int, bool>, Gpu> gpus;
  std::map<std::tuple<Gpu*, bool>, GpuBackend> backends;
};

}  // namespace cuda

bool cuda_available() {
  try {
    cuda::require_gpu(0);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Device cuda_device(const CudaOptions& options) {
  static auto& open = *new cuda::OpenDevices;  // Never destroyed: a static tensor may outlive any static here.
  const auto [ordinal, tf32, cache_memory] = options;
  const std::lock_guard lock(open.mutex);
  const std::string card = cuda::require_gpu(ordinal).name;
  const cuda::CurrentGpu current(ordinal);
  cuda::Gpu& gpu = open.gpus.try_emplace({ordinal, cache_memory}, ordinal, cache_memory).first->second;
  const std::string name = text("cuda:", ordinal, " (", card, tf32 ? ", TF32)" : ")");
  return open.backends.try_emplace({&gpu, tf32}, gpu, name, tf32).first->second.device();
}

void run_in_stream(const Device& device, CUstream_st* stream, const std::function<void()>& work) {
  cuda::Gpu& gpu = cuda::gpu_of(device);
  cudaStream_t own = gpu.stream_to("join another stream");
  const cuda::CurrentGpu current(gpu.ordinal());
  cudaStreamCaptureStatus capture{};
  cuda::api.cudaStreamIsCapturing(stream, &capture);
  require(capture == cudaStreamCaptureStatusNone, "run_in_stream: the stream is being captured into a graph");
  cuda::order(stream, own);
  try {
    work();
  } catch (...) {
    cuda::order(own, stream);  // What it did submit may still use the caller's buffers.
    throw;
  }
  cuda::order(own, stream);
}

CudaMemoryUsage cuda_memory_usage(const Device& device) { return cuda::gpu_of(device).usage(); }

void release_cuda_memory(const Device& device) {
  cuda::gpu_of(device).release_unused();
  cuda::gpu_of(device).restart_peak();
}

}  // namespace graphdepth

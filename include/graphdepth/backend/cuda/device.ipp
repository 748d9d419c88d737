#pragma once

// The definitions of what device.hpp declares. Include this in one .cpp file of a program.
#include <map>
#include <mutex>
#include <tuple>

#include "graphdepth/backend/cuda/backend.hpp"
#include "graphdepth/backend/cuda/device.hpp"

namespace graphdepth {
namespace cuda {

inline Gpu& gpu_of(const Device& device) {
  auto* gpu = dynamic_cast<Gpu*>(&device.memory());
  require(gpu != nullptr, "a CUDA device is needed, not ", device);
  return *gpu;
}

struct OpenDevices {
  std::mutex mutex;
  std::map<std::tuple<int, bool>, Gpu> gpus;
  std::map<std::tuple<Gpu*, bool, std::filesystem::path>, GpuBackend> backends;
};

}  // namespace cuda

bool cuda_available(int ordinal) {
  try {
    cuda::require_gpu(ordinal);
    return true;
  } catch (const Error&) {
    return false;
  }
}

Device cuda_device(const CudaOptions& options) {
  static auto& open = *new cuda::OpenDevices;  // Never destroyed: a static tensor may outlive any static here.
  const auto& [ordinal, tf32, cache_memory, tuning_file] = options;
  const std::lock_guard lock(open.mutex);
  const cuda::Properties properties = cuda::require_gpu(ordinal);
  const cuda::CurrentGpu current(ordinal);
  cuda::Gpu& gpu = open.gpus.try_emplace({ordinal, cache_memory}, ordinal, properties, cache_memory).first->second;
  const std::string name = text("cuda:", ordinal, " (", properties.name, tf32 ? ", TF32)" : ")");
  return open.backends.try_emplace({&gpu, tf32, tuning_file}, gpu, name, tf32, tuning_file).first->second.device();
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

void stream_wait_device(CUstream_st* stream, const Device& device) {
  cuda::Gpu& gpu = cuda::gpu_of(device);
  const cuda::Gpu::Lock lock(gpu);
  cuda::order(gpu.stream(), stream);
}

void device_wait_stream(const Device& device, CUstream_st* stream) {
  cuda::Gpu& gpu = cuda::gpu_of(device);
  const cuda::Gpu::Lock lock(gpu);
  cuda::order(stream, gpu.stream());
}

bool cuda_has_bfloat16(const Device& device) { return cuda::gpu_of(device).properties().has_bfloat16; }

CudaMemoryUsage cuda_memory_usage(const Device& device) { return cuda::gpu_of(device).usage(); }

void release_cuda_memory(const Device& device) {
  cuda::gpu_of(device).release_unused();
  cuda::gpu_of(device).restart_peak();
}

}  // namespace graphdepth

#pragma once

#include <string>

#include "graphdepth/backend/cuda/handles.hpp"
#include "graphdepth/backend/cuda/kernels.hpp"

namespace graphdepth::cuda {

/// What a GPU can do with the kernels that this program was built with.
struct Properties {
  std::string name;
  Index multiprocessors;
  bool has_bfloat16;
  bool has_mma;  ///< And `cp.async`, from sm_80 on.
  bool has_dependent_launch;
};

/// Throws unless the back end can run there. The large libraries load last, so a machine with no GPU never loads them.
inline Properties require_gpu(int ordinal) {
  int count = 0;
  if (const cudaError_t status = api.cudaGetDeviceCount.unchecked(&count); status != cudaSuccess) {
    fail(ErrorCode::device, "cannot use CUDA: no GPU with a driver for CUDA ", CUDART_VERSION / 1000, " was found (",
         explain(status), ")");
  }
  require(0 <= ordinal && ordinal < count, ErrorCode::device, "cannot use CUDA: there is no GPU ", ordinal,
          " among the ", count, " here");
  cudaDeviceProp properties{};
  api.cudaGetDeviceProperties(&properties, ordinal);
  const std::string name = properties.name;

  const CurrentGpu current(ordinal);
  cudaFuncAttributes kernel{};
  if (const cudaError_t status = api.cudaFuncGetAttributes.unchecked(&kernel, any_kernel()); status != cudaSuccess) {
    fail(ErrorCode::device, "cannot use CUDA: this program's kernels do not run on the ", name, ", which is sm_",
         properties.major, properties.minor, " (", explain(status), "); see CMAKE_CUDA_ARCHITECTURES");
  }

  load_libraries();
  // Every build of cuDNN 9 has the same file name.
  const std::size_t built_for = api.cudnnGetCudartVersion.unchecked() / 1000;
  require(built_for == CUDART_VERSION / 1000, ErrorCode::device, "cannot use CUDA: cuDNN ",
          api.cudnnGetVersion.unchecked(), " is for CUDA ", built_for, ", but this program is for CUDA ",
          CUDART_VERSION / 1000);
  // A GPU may be running code that the driver compiled from an older architecture's PTX.
  return {name, properties.multiProcessorCount, properties.major >= 8, kernel.ptxVersion >= 80,
          kernel.ptxVersion >= 90};
}

}  // namespace graphdepth::cuda

#pragma once

#include <cublasLt.h>
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>
#include <dlfcn.h>

#include <array>
#include <string>

#include "graphdepth/backend/cuda/queue.hpp"
#include "graphdepth/core/error.hpp"

// Every call to NVIDIA's libraries goes through this table. The runtime is linked statically and the other two are
// loaded on first use, so a program starts where none is installed. Tests replace entries that need a GPU.

// clang-format off
#define GRAPHDEPTH_CUDA_RUNTIME(X)                                                                                    \
  X(cudaGetDeviceCount) X(cudaGetDeviceProperties) X(cudaSetDevice) X(cudaGetLastError)                               \
  X(cudaGetErrorString) X(cudaFree) X(cudaMemcpyAsync) X(cudaMemsetAsync)                                             \
  X(cudaStreamCreateWithFlags) X(cudaStreamDestroy) X(cudaStreamSynchronize) X(cudaStreamWaitEvent)                   \
  X(cudaEventCreateWithFlags) X(cudaEventDestroy) X(cudaEventRecord) X(cudaEventSynchronize)                          \
  X(cudaStreamBeginCapture) X(cudaStreamEndCapture) X(cudaStreamIsCapturing) X(cudaThreadExchangeStreamCaptureMode)   \
  X(cudaGraphLaunch) X(cudaGraphDestroy) X(cudaGraphExecDestroy)
#define GRAPHDEPTH_CUDNN(X)                                                                                           \
  X(cudnnCreate) X(cudnnSetStream) X(cudnnGetErrorString) X(cudnnGetLastErrorString) X(cudnnBackendCreateDescriptor)  \
  X(cudnnBackendDestroyDescriptor) X(cudnnBackendSetAttribute) X(cudnnBackendGetAttribute) X(cudnnBackendFinalize)    \
  X(cudnnBackendExecute) X(cudnnGetVersion) X(cudnnGetCudartVersion)
#define GRAPHDEPTH_CUBLAS(X)                                                                                          \
  X(cublasLtCreate) X(cublasLtGetStatusString) X(cublasLtMatmulDescCreate) X(cublasLtMatmulDescDestroy)               \
  X(cublasLtMatmulDescSetAttribute) X(cublasLtMatrixLayoutCreate) X(cublasLtMatrixLayoutDestroy)                      \
  X(cublasLtMatrixLayoutSetAttribute) X(cublasLtMatmulPreferenceCreate) X(cublasLtMatmulPreferenceDestroy)            \
  X(cublasLtMatmulPreferenceSetAttribute) X(cublasLtMatmulAlgoGetHeuristic) X(cublasLtMatmul) X(cublasLtGetVersion)
// clang-format on

namespace graphdepth::cuda {

inline std::string explain(cudaError_t status);
inline std::string explain(cudnnStatus_t status);
inline std::string explain(cublasStatus_t status);

template <class Signature>
struct Entry;

/// A function that throws where the library's returns a failure.
template <class Status, class... Arguments>
struct Entry<Status(Arguments...)> {
  const char* name;
  Status (*unchecked)(Arguments...) = nullptr;

  void operator()(Arguments... arguments) const { check(unchecked(arguments...)); }
  void check(auto status) const {
    if (status != Status{}) fail(ErrorCode::device, name, " failed: ", explain(status));
  }
};

/// With `dependent`, the kernel may start before the previous one ends, and waits for it itself.
inline cudaError_t launch_kernel(const Launch& launch, bool dependent, cudaStream_t stream) {
  if (launch.shared_bytes > 0) {
    const cudaError_t status =
        cudaFuncSetAttribute(launch.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, int(launch.shared_bytes));
    if (status != cudaSuccess) return status;
  }
  cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization, .pad = {}, .val = {}};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t configuration{dim3(launch.blocks_across, launch.blocks_down),
                                         dim3(launch.threads),
                                         launch.shared_bytes,
                                         stream,
                                         &overlap,
                                         dependent ? 1U : 0U};
  void* argument = const_cast<void*>(launch.body);
  return cudaLaunchKernelExC(&configuration, launch.kernel, &argument);
}

/// A function of the driver, which is not linked either.
template <class Signature>
Signature* driver_function(const char* name) {
  void* function = nullptr;
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, nullptr);
  require(function != nullptr, ErrorCode::device, "cannot use CUDA: the driver has no ", name);
  return reinterpret_cast<Signature*>(function);
}
inline CUresult get_context(CUcontext* context) {
  static auto* const function = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  return function(context);
}
inline CUresult set_context(CUcontext context) {
  static auto* const function = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  return function(context);
}

struct Api {
  // NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define GRAPHDEPTH_LINKED(function) Entry<decltype(::function)> function{#function, ::function};
#define GRAPHDEPTH_LOADED(function) Entry<decltype(::function)> function{#function};
  // NOLINTEND(bugprone-macro-parentheses)
  GRAPHDEPTH_CUDA_RUNTIME(GRAPHDEPTH_LINKED)
  GRAPHDEPTH_CUDNN(GRAPHDEPTH_LOADED)
  GRAPHDEPTH_CUBLAS(GRAPHDEPTH_LOADED)
  // <cuda_runtime.h> overloads these, so `decltype` would fail after it.
  Entry<cudaError_t(void**, std::size_t)> cudaMalloc{"cudaMalloc", ::cudaMalloc};
  Entry<cudaError_t(void**, std::size_t, unsigned)> cudaHostAlloc{"cudaHostAlloc", ::cudaHostAlloc};
  Entry<cudaError_t(cudaFuncAttributes*, const void*)> cudaFuncGetAttributes{"cudaFuncGetAttributes",
                                                                             ::cudaFuncGetAttributes};
  Entry<cudaError_t(cudaGraphExec_t*, cudaGraph_t, unsigned long long)> cudaGraphInstantiate{"cudaGraphInstantiate",
                                                                                             ::cudaGraphInstantiate};
  Entry<decltype(launch_kernel)> launch{"cudaLaunchKernel", launch_kernel};
  Entry<decltype(get_context)> cuCtxGetCurrent{"cuCtxGetCurrent", get_context};
  Entry<decltype(set_context)> cuCtxSetCurrent{"cuCtxSetCurrent", set_context};
#undef GRAPHDEPTH_LINKED
#undef GRAPHDEPTH_LOADED
};

inline constinit Api api;

inline std::string explain(cudaError_t status) {
  api.cudaGetLastError.unchecked();  // The host's own next check must not find our error.
  return api.cudaGetErrorString.unchecked(status);
}

inline std::string explain(cudnnStatus_t status) {
  std::array<char, 512> reason{};
  api.cudnnGetLastErrorString.unchecked(reason.data(), reason.size() - 1);
  return text(api.cudnnGetErrorString.unchecked(status), " ", std::string(reason.data()));
}

inline std::string explain(cublasStatus_t status) { return api.cublasLtGetStatusString.unchecked(status); }

/// A shared library, which stays loaded.
class Library {
 public:
  /// Prefers a copy that the process already has, since two would clash, and then the one in `folder`.
  Library(const std::string& folder, const std::string& file) : file_(file) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_NOLOAD);
    if (handle_ == nullptr && !folder.empty()) handle_ = dlopen(text(folder, "/", file).c_str(), RTLD_NOW);
    if (handle_ == nullptr) handle_ = dlopen(file.c_str(), RTLD_NOW);
    if (handle_ == nullptr)
      fail(ErrorCode::device, "cannot use CUDA: ", std::string(dlerror()), "; add its folder to LD_LIBRARY_PATH");
  }

  template <class Signature>
  void fill(Entry<Signature>& entry) const {
    entry.unchecked = reinterpret_cast<Signature*>(dlsym(handle_, entry.name));
    require(entry.unchecked != nullptr, ErrorCode::device, "cannot use CUDA: ", file_, " is too old to have ",
            entry.name);
  }

 private:
  std::string file_;
  void* handle_;
};

// The build defines the folders in which it found them.
inline Library cublas_library() { return {GRAPHDEPTH_CUBLAS_FOLDER, text("libcublasLt.so.", CUBLAS_VER_MAJOR)}; }
inline Library cudnn_library() { return {GRAPHDEPTH_CUDNN_FOLDER, text("libcudnn.so.", CUDNN_MAJOR)}; }

/// Fills in their entries, once. cuBLASLt goes first, so that cuDNN finds the same copy.
inline void load_libraries() {
  [[maybe_unused]] static const bool loaded = [] {
#define GRAPHDEPTH_FILL(function) library.fill(api.function);
    Library library = cublas_library();
    GRAPHDEPTH_CUBLAS(GRAPHDEPTH_FILL)
    library = cudnn_library();
    GRAPHDEPTH_CUDNN(GRAPHDEPTH_FILL)
#undef GRAPHDEPTH_FILL
    return true;
  }();
}

}  // namespace graphdepth::cuda

// The shared cases on a real GPU, in a program that links graphdepth::cuda as a host does.
#include <dlfcn.h>

#include "cuda/gpu_under_test.hpp"
#include "graphdepth/backend/cuda/api.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth::testing {

int ordinal_under_test() { return 0; }

// With no cache each temporary ends where compute-sanitizer can see it.
std::vector<TestDevice> devices_under_test() {
  const Device uncached = cuda_device({.cache_memory = false});
  cudaDeviceProp profile{};
  cuda::api.cudaGetDeviceProperties(&profile, 0);
  std::vector<DType> types = {DType::float32, DType::float16};
  if (profile.major >= 8) types.push_back(DType::bfloat16);
  return {{uncached, types, {}, "with no cache"}, {gpu_under_test(), types}};
}

// CTest runs this one alone, with every GPU hidden.
TEST_CASE("With no GPU a program loads no CUDA library, says what is missing and uses the CPU" *
          doctest::test_suite("absent") * doctest::skip()) {
  CHECK_FALSE(cuda_available());
  check_refused([] { cuda_device(); }, {"no GPU with a driver"});
  for (const char* library : {"libcudart.so.13", "libcudnn.so.9", "libcublasLt.so.13"}) {
    CHECK_MESSAGE(dlopen(library, RTLD_NOW | RTLD_NOLOAD) == nullptr, std::string(library));
  }
  CHECK(sum(Tensor<float>::from({3}, {1, 2, 4})).item() == 7);
}

}  // namespace graphdepth::testing

#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "cuda/hosted/hosted.hpp"
#include "graphdepth/backend/cuda/api.hpp"

// What the mocks of the runtime, cuDNN and cuBLASLt share.
namespace graphdepth::hosted {

std::recursive_mutex& machine_mutex();
Counts& counts();
void record_violation(const std::string& rule);

/// A failure that a real GPU may report, which breaks no rule.
struct ExpectedFailure {};

/// The body of a mock, which calls `require` for each rule. One that is broken is captured and gives `failure`.
template <class Status>
Status enforce(Status failure, const std::function<void()>& body) {
  const std::lock_guard lock(machine_mutex());
  try {
    body();
    return Status{};
  } catch (const ExpectedFailure&) {
    return failure;
  } catch (const Error& broken) {
    record_violation(broken.what());
    return failure;
  }
}

/// `bytes` at `address` that a launch will use.
struct Extent {
  const char* name;
  const void* address;
  Index bytes, alignment;
};

/// Adds a launch to a stream or to its capture. It runs only when something waits for it, so that a missing wait shows.
/// Its extents must lie in the memory of the stream's GPU, both now and then.
void enqueue(cudaStream_t stream, const std::vector<Extent>& extents, const std::function<void()>& work);

/// Keeps the 10 bits of mantissa that tensor cores read of a float.
float as_tf32(float value);

void replace_cudnn_calls();
void replace_cublas_calls();

}  // namespace graphdepth::hosted

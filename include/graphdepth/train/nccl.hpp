#pragma once

#include <cuda_runtime_api.h>
#include <nccl.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>

#include "graphdepth/backend/cuda/device.hpp"
#include "graphdepth/distributed/communicator.hpp"

namespace graphdepth {

/// Ranks with one GPU each, whose tensors NCCL sums on a stream beside the one that computes.
class NcclCommunicator : public Communicator {
 public:
  /// `hosts` joins the same ranks, and is borrowed. `device` is GPU number `ordinal`. It waits for every rank.
  NcclCommunicator(Communicator& hosts, const Device& device, int ordinal) : hosts_(&hosts), device_(device) {
    check(cudaSetDevice(ordinal));
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
    ncclComm_t ranks = nullptr;
    check(ncclCommInitRank(&ranks, hosts.size(), shared_id(), hosts.rank()));
    ranks_.reset(ranks);
  }
  NcclCommunicator(const NcclCommunicator&) = delete;
  NcclCommunicator& operator=(const NcclCommunicator&) = delete;
  ~NcclCommunicator() override = default;

  int rank() const override { return hosts_->rank(); }
  int size() const override { return hosts_->size(); }
  void sum(std::span<double> values) override { hosts_->sum(values); }

  void all_reduce_async(const View& values) override {
    require(values.device() == device_, "NCCL sums tensors on ", device_, ", not on ", values.device());
    require_summable(values);
    stream_wait_device(stream_.get(), device_);  // One way only, so the backward pass runs on beside the sum.
    check(ncclAllReduce(values.data(), values.data(), values.size(),
                        values.dtype() == DType::float64 ? ncclFloat64 : ncclFloat32, ncclSum, ranks_.get(),
                        stream_.get()));
  }

  void wait() override {
    device_wait_stream(device_, stream_.get());
    poll();
  }

  bool is_capturable() const override { return true; }

  void poll() override {
    ncclResult_t state = ncclSuccess;
    check(ncclCommGetAsyncError(ranks_.get(), &state));
    check(state);
  }

 private:
  struct Release {
    void operator()(cudaStream_t stream) const { cudaStreamDestroy(stream); }
    /// After a failure the other ranks may never come, and an orderly end would wait for them.
    void operator()(ncclComm_t ranks) const {
      if (std::uncaught_exceptions() > 0) {
        ncclCommAbort(ranks);
      } else {
        ncclCommDestroy(ranks);
      }
    }
  };

  static void check(cudaError_t status) {
    require(status == cudaSuccess, ErrorCode::device, "CUDA failed: ", cudaGetErrorString(status));
  }
  static void check(ncclResult_t status) {
    require(status == ncclSuccess, ErrorCode::device, "NCCL failed: ", ncclGetErrorString(status));
  }

  /// Broadcasts the root's NCCL id, as a sum to which the other ranks add zeros.
  ncclUniqueId shared_id() const {
    ncclUniqueId id{};
    if (hosts_->is_root()) check(ncclGetUniqueId(&id));
    std::array<double, NCCL_UNIQUE_ID_BYTES> bytes{};
    std::copy_n(id.internal, bytes.size(), bytes.begin());
    hosts_->sum(bytes);
    std::transform(bytes.begin(), bytes.end(), id.internal, [](double byte) { return char(byte); });
    return id;
  }

  Communicator* hosts_;
  Device device_;
  std::unique_ptr<CUstream_st, Release> stream_;
  std::unique_ptr<ncclComm, Release> ranks_;
};

}  // namespace graphdepth

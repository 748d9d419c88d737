// NcclCommunicator against a double of NCCL and of the streams, over MPI and host memory. A sum's buffer holds NaN
// from its call until its stream is joined, as a buffer in flight holds nothing of use.

#include "graphdepth/train/nccl.hpp"

#include <cstring>
#include <limits>

#include "io/scratch.hpp"
#include "parallel/ranks.hpp"

using namespace graphdepth;
using namespace graphdepth::testing;

struct CUstream_st {
  struct Sum {
    View buffer;
    AnyTensor values;
  };
  std::vector<Sum> in_flight;
  bool follows_device = false;
};

struct ncclComm {};

namespace {

struct {
  int device = -1, streams = 0, communicators = 0, sums = 0;
  ncclResult_t late_error = ncclSuccess;
} doubled;

ncclUniqueId leaders_id() {
  ncclUniqueId id{};
  for (int i = 0; i < NCCL_UNIQUE_ID_BYTES; ++i) id.internal[i] = char(37 * i);
  return id;
}

}  // namespace

void graphdepth::stream_wait_device(CUstream_st* stream, const Device& /*device*/) { stream->follows_device = true; }

void graphdepth::device_wait_stream(const Device& /*device*/, CUstream_st* stream) {
  for (const auto& [buffer, values] : std::exchange(stream->in_flight, {})) {
    CHECK_MESSAGE(cast<double>(sum(is_finite(AnyTensor(buffer)))).item() == 0, "a buffer was written in flight");
    both_ranks().all_reduce_async(values.view());
    both_ranks().wait();
    std::memcpy(buffer.data(), values.view().data(), buffer.bytes());
  }
}

extern "C" {

cudaError_t cudaSetDevice(int device) {
  doubled.device = device;
  return device < 2 ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned flags) {
  CHECK(flags == cudaStreamNonBlocking);
  CHECK(doubled.device == both_ranks().rank());
  ++doubled.streams;
  *pStream = new CUstream_st;
  return cudaSuccess;
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  CHECK(stream->in_flight.empty());
  CHECK(doubled.communicators == 0);
  --doubled.streams;
  delete stream;
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t /*error*/) { return "no such device"; }
const char* ncclGetErrorString(ncclResult_t /*result*/) { return "a remote process exited"; }

ncclResult_t ncclGetUniqueId(ncclUniqueId* uniqueId) {
  CHECK(both_ranks().is_root());
  *uniqueId = leaders_id();
  return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t* comm, int nranks, ncclUniqueId commId, int rank) {
  CHECK(std::memcmp(commId.internal, leaders_id().internal, NCCL_UNIQUE_ID_BYTES) == 0);
  CHECK((nranks == 2 && rank == both_ranks().rank() && doubled.device == rank));
  ++doubled.communicators;
  *comm = new ncclComm;
  return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
  --doubled.communicators;
  delete comm;
  return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) { return ncclCommDestroy(comm); }

ncclResult_t ncclCommGetAsyncError(ncclComm_t /*comm*/, ncclResult_t* asyncError) {
  *asyncError = doubled.late_error;
  return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void* sendbuff, void* recvbuff, std::size_t count, ncclDataType_t datatype,
                           ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream) {
  CHECK((sendbuff == recvbuff && op == ncclSum && comm != nullptr));
  CHECK_MESSAGE(std::exchange(stream->follows_device, false),
                "the sum does not wait for the work that fills its buffer");
  const auto signature = double(count * 16 + int(datatype));
  REQUIRE_MESSAGE(both_ranks().total(signature) == 2 * signature, "the ranks' calls differ");
  const View buffer =
      View::borrow(recvbuff, cpu_device(), datatype == ncclFloat64 ? DType::float64 : DType::float32, {Index(count)});
  stream->in_flight.push_back({buffer, clone(AnyTensor(buffer))});
  std::memset(recvbuff, 0xff, buffer.bytes());
  ++doubled.sums;
  return ncclSuccess;
}
}

TEST_CASE("NCCL's ranks give the gradient of one process, and release what they made") {
  {
    NcclCommunicator gpus(both_ranks(), cpu_device(), both_ranks().rank());
    check_gradient_of_one_process(gpus, {0.01, 0, 1, 1}, 2);
    CHECK(doubled.sums > 3);

    const auto values = Tensor<float>::full({3}, float(1 + gpus.rank()));
    gpus.all_reduce_async(values.view());
    gpus.wait();
    CHECK(values.to_vector() == std::vector<float>{3, 3, 3});
    check_refused([&] { gpus.all_reduce_async(cast<Half>(values).view()); }, {"float16"});
    doubled.late_error = ncclRemoteError;
    check_refused([&] { gpus.wait(); }, {"NCCL failed", "remote process"});
  }
  CHECK((doubled.streams == 0 && doubled.communicators == 0));
  check_refused([] { NcclCommunicator(both_ranks(), cpu_device(), 2); }, {"CUDA failed", "no such device"});
}

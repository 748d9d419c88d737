#pragma once

#include <mpi.h>

#include <array>
#include <limits>
#include <string_view>
#include <vector>

#include "graphdepth/distributed/communicator.hpp"

namespace graphdepth {

/// Ranks that sum host memory through MPI. The host starts and ends MPI, with at least MPI_THREAD_FUNNELED, since the
/// library has threads of its own. Only the calling thread uses MPI.
class MpiCommunicator : public Communicator {
 public:
  /// Every rank must call it. It works on a duplicate of `ranks`, whose errors are thrown and do not abort.
  explicit MpiCommunicator(MPI_Comm ranks = MPI_COMM_WORLD) {
    check(MPI_Comm_dup(ranks, &ranks_));
    check(MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN));
    check(MPI_Comm_rank(ranks_, &rank_));
    check(MPI_Comm_size(ranks_, &size_));
  }
  MpiCommunicator(const MpiCommunicator&) = delete;
  MpiCommunicator& operator=(const MpiCommunicator&) = delete;
  ~MpiCommunicator() override {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&ranks_);
  }

  MPI_Comm handle() const { return ranks_; }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void sum(std::span<double> values) override {
    check(MPI_Allreduce(MPI_IN_PLACE, values.data(), count_of(std::ssize(values)), MPI_DOUBLE, MPI_SUM, ranks_));
  }

  void all_reduce_async(const View& values) override {
    require(values.device().memory().is_host(), ErrorCode::device, "MPI sums host memory, not ", values.device(),
            "'s; use NCCL");
    require_summable(values);
    check(MPI_Iallreduce(MPI_IN_PLACE, values.data(), count_of(values.size()),
                         values.dtype() == DType::float64 ? MPI_DOUBLE : MPI_FLOAT, MPI_SUM, ranks_,
                         &requests_.emplace_back()));
  }

  void poll() override {
    int done = 0;
    check(MPI_Testall(int(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE));
  }

  void wait() override {
    check(MPI_Waitall(int(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE));
    requests_.clear();
  }

 private:
  static int count_of(Index count) {
    require(count <= std::numeric_limits<int>::max(), ErrorCode::device, "MPI cannot sum ", count, " values at once");
    return int(count);
  }

  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    std::array<char, MPI_MAX_ERROR_STRING> message{};
    int length = 0;
    MPI_Error_string(status, message.data(), &length);
    fail(ErrorCode::device, "MPI failed: ", std::string_view(message.data(), length));
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  std::vector<MPI_Request> requests_;
};

}  // namespace graphdepth

// The same program as one rank of a job that mpirun or srun started.

#include <sched.h>

#include <algorithm>
#include <graphdepth/train/mpi.hpp>
#include <optional>
#include <print>
#include <thread>

#include "../program.hpp"

#ifdef GRAPHDEPTH_WITH_NCCL
#include <graphdepth/train/nccl.hpp>
#endif

namespace {

using namespace graphdepth;

/// An equal part of the machine's cores, or fewer if the launcher has bound this rank to fewer.
int threads_for(int ranks_on_machine) {
  int threads = int(std::thread::hardware_concurrency()) / ranks_on_machine;
#ifdef CPU_COUNT
  if (cpu_set_t cores; sched_getaffinity(0, sizeof(cores), &cores) == 0) threads = std::min(threads, CPU_COUNT(&cores));
#endif
  return std::max(1, threads);
}

int run_rank(int argc, char** argv) {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  const MpiCommunicator neighbours(machine);
  MPI_Comm_free(&machine);
  MpiCommunicator hosts;
  cli::Placement placement{&hosts, 0, threads_for(neighbours.size())};
#ifdef GRAPHDEPTH_WITH_NCCL
  // A scheduler may show each rank only its own GPU.
  if (int gpus = 0; cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 1) placement.gpu = neighbours.rank();
  std::optional<NcclCommunicator> gpus;
  placement.join_gpus = [&](const Device& device) { return &gpus.emplace(hosts, device, placement.gpu); };
#else
  placement.join_gpus = [](const Device& /*gpu*/) -> Communicator* {
    fail("this program was built without NCCL; build it again where NCCL is installed, or use --device cpu");
  };
#endif
  const auto [exit_status, failed] = cli::run_program(argc, argv, placement);
  // The other ranks would wait for this one for ever.
  if (failed && hosts.size() > 1) MPI_Abort(MPI_COMM_WORLD, exit_status);
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  const bool allows_threads = threading >= MPI_THREAD_FUNNELED;
  if (!allows_threads)
    std::println(stderr,
                 "error: this MPI allows no threads (MPI_THREAD_FUNNELED), and loading and computing need them");
  const int exit_status = allows_threads ? run_rank(argc, argv) : 1;
  MPI_Finalize();
  return exit_status;
}

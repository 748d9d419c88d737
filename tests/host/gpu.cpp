// Links the installed package's CUDA back end, MPI and NCCL.
#include <graphdepth/train/mpi.hpp>
#include <graphdepth/train/nccl.hpp>

int main() {
  int nccl = 0;
  int mpi = 0;
  int mpi_minor = 0;
  ncclGetVersion(&nccl);
  MPI_Get_version(&mpi, &mpi_minor);
  return nccl > 0 && mpi > 0 && !graphdepth::cuda_available(-1) ? 0 : 1;
}

#pragma once

#include <doctest/doctest.h>

#include <cstdlib>

#include "graphdepth/train/mpi.hpp"
#include "train/batches.hpp"

namespace graphdepth::testing {

/// Each of the two ranks that mpiexec started runs every case.
inline Communicator& both_ranks() {
  static MpiCommunicator ranks = [] {
    int threading = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    std::atexit([] { MPI_Finalize(); });
    set_cpu_threads(1);
    return MpiCommunicator();
  }();
  REQUIRE(ranks.size() == 2);
  return ranks;
}

/// The first rank has samples 1 and 2, and the second has the rest.
inline void check_gradient_of_one_process(Communicator& ranks, const std::vector<double>& valid_fractions,
                                          Index micro_batch_size) {
  static const AnyGraphDepth model = model_with_frozen_norms();
  std::vector<Index> samples{1, 2, 3, 4};
  samples.resize(valid_fractions.size());
  const auto own = [&](auto all) {
    all.erase(ranks.is_root() ? all.begin() + 2 : all.begin(), ranks.is_root() ? all.end() : all.begin() + 2);
    return all;
  };
  const double distance =
      worst_distance(gradients_of(model, batch_of(own(samples), own(valid_fractions)), {micro_batch_size, &ranks}),
                     gradients_of(model, batch_of(samples, valid_fractions)));
  MESSAGE("rank ", ranks.rank(), " is off by ", distance);
  CHECK(distance < 1e-9);
}

}  // namespace graphdepth::testing

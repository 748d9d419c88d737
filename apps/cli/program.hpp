#pragma once

#include <functional>
#include <graphdepth/distributed/communicator.hpp>

namespace graphdepth::cli {

/// This process's place among those of one job.
struct Placement {
  Communicator* hosts = &single_process();
  int gpu = 0;      ///< The index among its machine's GPUs.
  int threads = 0;  ///< The default for --threads; 0 is one for each core.
  /// The same ranks, joined through their GPUs.
  std::function<Communicator*(const Device&)> join_gpus = [](const Device& /*gpu*/) { return &single_process(); };
};

struct Outcome {
  int exit_status;
  bool failed;  ///< With an error that other ranks may not know of.
};

Outcome run_program(int argc, char** argv, const Placement& placement = {});

}  // namespace graphdepth::cli

#pragma once

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "compute.hpp"
#include "objects.hpp"
#include "predict.hpp"

namespace graphdepth::cli {

struct Arguments {
  ComputeArguments compute;
  bool json = false;
  PredictArguments predict;
  TrainArguments train;
  EvalArguments eval;
  BenchArguments bench;
  AblateArguments ablate;
  ExportArguments exporting;
  ObjectArguments objects;
};

/// Gives `app` every command and its options, which fill `arguments`.
void add_commands(CLI::App& app, Arguments& arguments);

}  // namespace graphdepth::cli

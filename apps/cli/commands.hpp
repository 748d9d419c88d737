#pragma once

#include <filesystem>
#include <graphdepth/data/dataset.hpp>
#include <graphdepth/distributed/communicator.hpp>
#include <graphdepth/eval/evaluate.hpp>
#include <graphdepth/train/recipe.hpp>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

namespace graphdepth::cli {

using Json = nlohmann::ordered_json;

template <class T>
Json value_or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// What a command has to say at its end, for programs and for people.
struct Report {
  Json json;
  std::string words{};
  int exit_status = 0;
};

/// Where a command computes.
struct Compute {
  Device device;
  DType precision;
  Communicator* ranks = &single_process();
};

inline constexpr const char* default_weights = "weights/depth.safetensors";
/// Where the paper measures cost and speed.
inline constexpr Size paper_input{384, 768};

struct TrainArguments {
  std::filesystem::path data, validation_data, validation_root, out;
  DataOptions data_options;
  double validation_share = 0.05;
  Recipe recipe;
  bool augment = true, resume = false, overwrite = false;
  std::optional<Index> stop_after;
  double checkpoint_minutes = 5;
};

struct EvalArguments {
  std::filesystem::path data, weights = default_weights;
  DataOptions data_options;
  std::string protocol = "full";
  std::optional<double> max_depth;
  std::optional<Size> input;
  EvaluationOptions options;
};

struct ExportArguments {
  std::filesystem::path weights, out, data;
  DataOptions data_options;
  std::optional<double> validation_share;
  bool overwrite = false;
};

struct BenchArguments {
  GraphDepthConfig model;
  std::filesystem::path weights;
  std::optional<Size> input;
  std::optional<Index> batch;
  Index repeats = 10;
  bool train = false;
};

struct AblateArguments {
  int table = 5;
  TrainArguments train;  ///< With no data, the rows are only measured.
  std::filesystem::path zero_shot_data;
  std::string protocol = "full";
  Index repeats = 10;
};

Report train(const TrainArguments& arguments, const Compute& compute);
Report eval(const EvalArguments& arguments, const Compute& compute);
Report export_model(const ExportArguments& arguments, const Compute& compute);
Report bench(const BenchArguments& arguments, const Compute& compute);
Report ablate(const AblateArguments& arguments, const Compute& compute, const Compute& training);

}  // namespace graphdepth::cli

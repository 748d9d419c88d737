#pragma once

#include "predict.hpp"
#include "shared_options.hpp"

namespace graphdepth::cli {

inline void add_predict_options(CLI::App& command, PredictArguments& arguments) {
  command.add_option("images", arguments.inputs, "JPEG or PNG files, or folders of them")->required();
  add_weights_option(command, arguments.weights);
  command.add_option("--out", arguments.out, "The folder for the results")->default_str(arguments.out);
  command.add_option("--format", arguments.formats, "What to write, with commas between")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"preview", "png16", "npy", "pfm", "ply"}))
      ->default_str("preview");
  CLI::Option* camera =
      command.add_option("--camera", arguments.camera_file, "A calibration in OpenCV's or ROS's YAML");
  for (CLI::Option* focal : add_focal_options(command, arguments.focal)) focal->excludes(camera);
  command
      .add_option("--roll", arguments.roll_degrees, "The degrees by which its images must turn clockwise to be upright")
      ->needs(camera);
  add_size_option(command, arguments.size);
  add_overwrite_option(command, arguments.overwrite);
}

}  // namespace graphdepth::cli

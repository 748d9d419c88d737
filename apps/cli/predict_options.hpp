#pragma once

#include "predict.hpp"
#include "shared_options.hpp"

namespace graphdepth::cli {

inline void add_predict_options(CLI::App& command, PredictArguments& arguments) {
  command.add_option("images", arguments.inputs, "Image files, folders of them, or videos")->required();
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
  CLI::Option* points = command.add_option("--points", arguments.points,
                                           "Measured depths: a CSV of x,y,depth, a depth map, or a folder of those");
  command
      .add_option("--depth-scale", arguments.units_per_metre,
                  "Their units per metre; else 1, or 1000 for a map of integers")
      ->check(positive)
      ->needs(points);
  command.add_flag("--trust-depth", arguments.trust_points, "Take points that are far from the predicted scale")
      ->needs(points);
  command.add_flag("--sequence", arguments.sequence, "Treat the images, sorted by name, as one clip");
  command
      .add_option_function<std::string>(
          "--axes",
          [&arguments](const std::string& name) {
            arguments.cloud.axes = name == "opencv" ? Axes::opencv : Axes::opengl;
          },
          "Of a cloud: y up and z back, or y down and z forward")
      ->check(CLI::IsMember({"opengl", "opencv"}))
      ->default_str("opengl");
  command.add_flag("--keep-flying-pixels", arguments.cloud.keep_flying_pixels,
                   "Keep a cloud's points that hang between two surfaces");
  add_size_option(command, arguments.size);
  add_overwrite_option(command, arguments.overwrite);
}

}  // namespace graphdepth::cli

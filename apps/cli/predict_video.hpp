#pragma once

#include "frame_predictor.hpp"

namespace graphdepth::cli {

/// Writes `clip.preview.mp4`, and other formats as `clip/000001.*`. `predictor` has seen no frame.
Report predict_video(const std::filesystem::path& video, const PredictArguments& arguments, FramePredictor predictor);

}  // namespace graphdepth::cli

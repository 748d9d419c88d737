#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <graphdepth/io/npy.hpp>
#include <graphdepth/io/pfm.hpp>
#include <graphdepth/io/ply.hpp>
#include <graphdepth/io/png_writer.hpp>
#include <graphdepth/viz/preview.hpp>
#include <string>
#include <vector>

#include "frame_predictor.hpp"

namespace graphdepth::cli {

/// One of the files that `predict` can write for an image.
struct PredictOutput {
  const char* format;
  const char* suffix;
  std::function<void(const std::filesystem::path& path, const Image& image, const FrameResult& result)> write;
};

template <auto write, FloatImage DepthMap::* values>
void write_values(const std::filesystem::path& path, const Image& /*image*/, const FrameResult& result) {
  write(path, result.map.*values);
}

inline void write_surfaces(const std::filesystem::path& path, const Image& /*image*/, const FrameResult& result) {
  write_depth_png(path, result.map.surfaces());
}

inline void write_preview(const std::filesystem::path& path, const Image& image, const FrameResult& result) {
  write_png(path, render_preview(image, result.map, result.scales));
}

/// For the point cloud of a model that takes no focal length, from an image that records none.
inline constexpr double fallback_equivalent_millimetres = 28;

inline void write_cloud(const std::optional<Calibration>& camera, const CloudOptions& options,
                        const std::filesystem::path& path, const Image& image, const FrameResult& result) {
  if (camera) return write_ply(path, point_cloud(image, result.map, *camera, options));
  const std::optional<FocalLength> known = result.map.focal ? result.map.focal : image.exif_focal;
  write_ply(path, point_cloud(image, result.map,
                              known.value_or(FocalLength::from_35mm(fallback_equivalent_millimetres)), options));
}

inline std::vector<PredictOutput> outputs_of(const PredictArguments& arguments, const FramePredictor& predictor) {
  std::vector<PredictOutput> outputs{
      {"preview", ".preview.png", write_preview},
      {"png16", ".depth.png", write_surfaces},
      {"png16", ".uncertainty.png", write_values<write_depth_png, &DepthMap::uncertainty>},
      {"npy", ".depth.npy", write_values<write_npy, &DepthMap::depth>},
      {"npy", ".uncertainty.npy", write_values<write_npy, &DepthMap::uncertainty>},
      {"pfm", ".depth.pfm", write_values<write_pfm, &DepthMap::depth>},
      {"pfm", ".uncertainty.pfm", write_values<write_pfm, &DepthMap::uncertainty>},
      {"ply", ".ply", std::bind_front(write_cloud, predictor.camera(), arguments.cloud)},
  };
  std::erase_if(outputs, [&](const PredictOutput& output) {
    return !std::ranges::contains(arguments.formats, output.format) ||
           (!predictor.has_uncertainty() && std::string_view(output.suffix).starts_with(".uncertainty"));
  });
  return outputs;
}

}  // namespace graphdepth::cli

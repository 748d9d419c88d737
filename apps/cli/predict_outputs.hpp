#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <graphdepth/io/npy.hpp>
#include <graphdepth/io/pfm.hpp>
#include <graphdepth/io/ply.hpp>
#include <graphdepth/io/png_writer.hpp>
#include <graphdepth/vision/calibration.hpp>
#include <graphdepth/viz/preview.hpp>
#include <string>
#include <vector>

namespace graphdepth::cli {

/// One of the files that `predict` can write for an image.
struct PredictOutput {
  const char* format;
  const char* suffix;
  std::function<void(const std::filesystem::path& path, const Image& image, const DepthMap& map)> write;
};

template <auto write, FloatImage DepthMap::* values>
void write_values(const std::filesystem::path& path, const Image& /*image*/, const DepthMap& map) {
  write(path, map.*values);
}

inline void write_surfaces(const std::filesystem::path& path, const Image& /*image*/, const DepthMap& map) {
  write_depth_png(path, map.surfaces());
}

inline void write_preview(const std::filesystem::path& path, const Image& image, const DepthMap& map) {
  write_png(path, render_preview(image, map));
}

/// For the point cloud of a model that takes no focal length, from an image that records none.
inline constexpr double fallback_equivalent_millimetres = 28;

inline void write_cloud(const std::optional<Calibration>& camera, const std::filesystem::path& path, const Image& image,
                        const DepthMap& map) {
  if (camera) {
    const Calibration own = camera->resized({image.height, image.width});
    const Rotation upright = own.to_upright();
    return write_ply(path, image, map.surfaces(),
                     [&](Point pixel) { return upright(own.unproject(pixel).value_or(Ray{})); });
  }
  const std::optional<FocalLength> known = map.focal ? map.focal : image.exif_focal;
  write_ply(path, image, map.surfaces(), known.value_or(FocalLength::from_35mm(fallback_equivalent_millimetres)));
}

inline std::vector<PredictOutput> outputs_of(const std::vector<std::string>& formats, bool has_uncertainty,
                                             const std::optional<Calibration>& camera) {
  std::vector<PredictOutput> outputs{
      {"preview", ".preview.png", write_preview},
      {"png16", ".depth.png", write_surfaces},
      {"png16", ".uncertainty.png", write_values<write_depth_png, &DepthMap::uncertainty>},
      {"npy", ".depth.npy", write_values<write_npy, &DepthMap::depth>},
      {"npy", ".uncertainty.npy", write_values<write_npy, &DepthMap::uncertainty>},
      {"pfm", ".depth.pfm", write_values<write_pfm, &DepthMap::depth>},
      {"pfm", ".uncertainty.pfm", write_values<write_pfm, &DepthMap::uncertainty>},
      {"ply", ".ply", std::bind_front(write_cloud, camera)},
  };
  std::erase_if(outputs, [&](const PredictOutput& output) {
    return !std::ranges::contains(formats, output.format) ||
           (!has_uncertainty && std::string_view(output.suffix).starts_with(".uncertainty"));
  });
  return outputs;
}

}  // namespace graphdepth::cli

#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graphdepth/models/auto_precision.hpp"
#include "graphdepth/models/depth_map.hpp"
#include "graphdepth/models/load_model.hpp"
#include "graphdepth/vision/camera.hpp"

namespace graphdepth {

struct PredictorOptions {
  Device device = cpu_inference_device();
  Precision precision = Precision::float32;  ///< It links the fewest kernels. `auto_precision` may give a faster one.
};

struct PredictOptions {
  /// A number is in the image's pixels. Without it the image's EXIF is used, or else the training camera's field of
  /// view.
  std::optional<FocalLength> focal{};
  /// In pixels from the image's top left corner, or else its centre. Only a camera-aware model needs it.
  std::optional<Point> principal_point{};
  /// A camera-aware model gives the same metres at a smaller size, sooner. Any other refuses.
  InputSize size = InputSize::large;
};

/// Metres and an uncertainty for each pixel of an image of any size. Copies share the weights, and any number of
/// threads may predict at once.
class Predictor {
 public:
  static Predictor load(const std::filesystem::path& weights, const PredictorOptions& options = {}) {
    return Predictor(Safetensors::open(weights), options);
  }

  /// For weights in memory, pass `Safetensors::parse(bytes, name)`; they are copied.
  GRAPHDEPTH_COMPILED explicit Predictor(const Safetensors& weights, const PredictorOptions& options = {});

  /// A copy of a model as it is now, on its device and in its precision.
  GRAPHDEPTH_COMPILED Predictor(const AnyGraphDepth& model, const Lens& lens);

  const GraphDepthConfig& config() const { return model_->config(); }
  const Lens& lens() const { return lens_; }
  const Device& device() const { return model_->device(); }

  DepthMap predict(const ImageView& image, const PredictOptions& options = {}) const {
    return std::move(predict_batch_({&image, 1}, options)[0]);
  }

  /// On a GPU, successive images of one shape go through the network together.
  std::vector<DepthMap> predict_batch(std::span<const ImageView> images, const PredictOptions& options = {}) const {
    return predict_batch_(images, options);
  }

  /// Reads and fills the caller's buffers, which are in the device's memory, and does not wait for a GPU.
  /// `depth` and `uncertainty` each hold height * width floats; either may be null.
  void predict_into(const ImageView& image, float* depth, float* uncertainty,
                    const PredictOptions& options = {}) const {
    predict_into_(image, depth, uncertainty, options);
  }

 private:
  class Engine;
  GRAPHDEPTH_COMPILED void adopt(const std::shared_ptr<Engine>& engine);

  // Type erasure keeps the network out of files that only call a predictor. With virtual functions, GCC would
  // devirtualise the calls and compile it there too.
  std::function<std::vector<DepthMap>(std::span<const ImageView>, const PredictOptions&)> predict_batch_;
  std::function<void(const ImageView&, float*, float*, const PredictOptions&)> predict_into_;
  const AnyGraphDepth* model_ = nullptr;  ///< The engine's, which the functions keep.
  Lens lens_;
};

}  // namespace graphdepth

#ifndef GRAPHDEPTH_SEPARATE_COMPILATION
#include "graphdepth/predictor.ipp"
#endif

#pragma once

#include <algorithm>
#include <filesystem>
#include <list>
#include <memory>
#include <mutex>
#include <optional>

#include "graphdepth/core/depth_map.hpp"
#include "graphdepth/io/weights.hpp"
#include "graphdepth/trace/program.hpp"

namespace graphdepth {

struct PredictorOptions {
  Device device = cpu_inference_device();
  DType precision = DType::float32;
};

struct PredictOptions {
  /// In the picture's pixels. Without it the picture's EXIF is used, or else the training camera's field of view.
  std::optional<double> focal{};
};

/// Metres and an uncertainty for each pixel of a picture of any size. Copies share the weights, and any number of
/// threads may predict at once.
class Predictor {
 public:
  static Predictor load(const std::filesystem::path& weights, const PredictorOptions& options = {}) {
    return Predictor(Safetensors::open(weights), options);
  }

  /// For weights in memory, pass `Safetensors::parse(bytes, name)`; they are copied.
  explicit Predictor(const Safetensors& weights, const PredictorOptions& options = {})
      : state_(std::make_shared<State>(describe(weights), options, true)) {
    load_weights(state_->model, weights);
    // Tracing takes the weights out of the file one at a time, so they are never all held in two forms.
    Programs first = state_->take_program({1, lens().input.height, lens().input.width, 3});
    state_->give_back(first);
  }

  /// A copy of a model as it is now, on its device and in its precision.
  Predictor(const AnyGraphDepth& model, const Lens& lens)
      : state_(std::make_shared<State>(ModelDescription{model.config(), lens},
                                       PredictorOptions{model.device(), model.dtype()}, false)) {
    for (std::size_t i = 0; i < model.state().size(); ++i) state_->model.state()[i].assign(model.state()[i].exact());
  }

  const GraphDepthConfig& config() const { return state_->model.config(); }
  const Lens& lens() const { return state_->lens; }
  const Device& device() const { return state_->model.device(); }

  DepthMap predict(const ImageView& image, const PredictOptions& options = {}) const {
    check(image);
    const auto pixels = static_cast<std::size_t>(image.height * image.width);
    DepthMap map{{image.height, image.width, std::vector<float>(pixels)},
                 {image.height, image.width, std::vector<float>(pixels)}};
    if (lens().takes_focal()) {
      map.focal = focal_of(image, options);
      map.focal_source = options.focal      ? FocalSource::caller
                         : image.exif_focal ? FocalSource::exif
                                            : FocalSource::assumed;
    }
    if (device().memory().is_host()) {
      predict_into(image, map.depth.values.data(), map.uncertainty.values.data(), options);
      return map;
    }
    ImageView uploaded = image;
    const View bytes = detail::uploaded(device(), DType::uint8, {bytes_of(image)}, image.pixels);
    uploaded.pixels = bytes.data<std::uint8_t>();
    const View results = View::allocate(device(), DType::float32, {2, image.height * image.width});
    predict_into(uploaded, results.data<float>(), results.data<float>() + pixels, options);
    detail::download(map.depth.values.data(), results.sliced(0, 0, 1));
    detail::download(map.uncertainty.values.data(), results.sliced(0, 1, 2));
    return map;
  }

  /// Reads and fills the caller's buffers, which are in the device's memory, and does not wait for a GPU.
  /// `depth` and `uncertainty` each hold height * width floats; either may be null.
  void predict_into(const ImageView& image, float* depth, float* uncertainty,
                    const PredictOptions& options = {}) const {
    using namespace detail;
    check(image);
    const Size picture{image.height, image.width};
    require(!options.focal || lens().takes_focal(), "this model ",
            lens().rule == LensRule::plain ? "ignores the lens" : "was trained with no focal length",
            ", so it cannot use one; leave it out, or train with --focal");
    const double metres = lens().takes_focal() ? lens().metres_per_answer(picture, focal_of(image, options)) : 1;
    const Index pixel = bytes_per_pixel(image.format);
    const View pixels = View::borrow(image.pixels, device(), DType::uint8, {bytes_of(image)})
                            .restrided({image.height, image.width, pixel}, {image.bytes_per_row(), pixel, 1});

    const Size size = lens().input_size_for(picture);
    Programs taken = state_->take_program({1, size.height, size.width, 3});
    Program& program = taken.front();
    launch(op::PrepareImage{pixels, program.input().view().reshaped({size.height, size.width, 3}), image.format,
                            imagenet_colours});
    const std::vector<AnyTensor>& answers = program.run();
    const auto write = [&](float* to, const View& answer) {
      const View scaled_answer = cast(AnyTensor(scaled(answer, metres)), DType::float32).view();
      launch(
          op::Resize{scaled_answer, {}, View::borrow(to, device(), DType::float32, {1, image.height, image.width, 1})});
    };
    if (depth != nullptr) write(depth, answers[0].view());
    if (uncertainty != nullptr) write(uncertainty, map(Function::exp, answers[1].view()));
    state_->give_back(taken);
  }

 private:
  using Programs = std::list<Program>;

  struct State {
    /// Enough for a camera held both ways. More sizes cost a few milliseconds each, and no more memory.
    static constexpr std::size_t most_idle_sizes = 2;

    Lens lens;
    AnyGraphDepth model;
    std::mutex mutex;
    FilterCache filters;
    Programs idle;  ///< The latest first.

    State(const ModelDescription& description, const PredictorOptions& options, bool deferred)
        : lens(description.lens),
          model(description.config, {.device = options.device,
                                     .type = options.precision,
                                     .random_weights = false,
                                     .masters = false,
                                     .deferred = deferred}),
          filters(description.config.block == nullptr) {}

    /// A program for the calling thread alone.
    Programs take_program(const Shape& input) {
      const std::lock_guard lock(mutex);
      Programs taken;
      const auto fits = [&](const Program& program) { return program.input().shape() == input; };
      if (const auto found = std::find_if(idle.begin(), idle.end(), fits); found != idle.end()) {
        taken.splice(taken.end(), idle, found);
        return taken;
      }
      while (idle.size() >= most_idle_sizes) idle.pop_back();
      const auto forward = [this](const AnyTensor& image) {
        const auto [depth, log_scale] = model(image);
        return std::vector{depth, log_scale};
      };
      taken.emplace_back(forward, input, model.device(), model.dtype(), filters);
      return taken;
    }

    void give_back(Programs& taken) {
      const std::lock_guard lock(mutex);
      idle.splice(idle.begin(), taken);
    }
  };

  static void check(const ImageView& image) {
    require(image.pixels != nullptr && image.height > 0 && image.width > 0, "predict: the picture is empty");
    require(image.height <= max_image_pixels / image.width, "predict: a picture of ", image.width, " by ", image.height,
            " is over the limit of ", max_image_pixels, " pixels");
    require(image.bytes_per_row() >= image.width * bytes_per_pixel(image.format), "predict: a row stride of ",
            image.row_stride, " bytes is too short for ", image.width, " pixels");
  }

  static Index bytes_of(const ImageView& image) {
    return (image.height - 1) * image.bytes_per_row() + image.width * bytes_per_pixel(image.format);
  }

  double focal_of(const ImageView& image, const PredictOptions& options) const {
    return options.focal.value_or(image.exif_focal.value_or(lens().assumed_focal({image.height, image.width})));
  }

  std::shared_ptr<State> state_;
};

}  // namespace graphdepth

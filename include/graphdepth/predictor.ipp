#pragma once

#include <algorithm>

#include "graphdepth/compile/program_cache.hpp"
#include "graphdepth/models/blank_frames.hpp"
#include "graphdepth/models/focal_used.hpp"
#include "graphdepth/nn/prepare_image.hpp"
#include "graphdepth/predictor.hpp"

namespace graphdepth {

/// Pre- and post-processing around the programs that `compile` would make, whose inputs and results it uses in place.
class Predictor::Engine {
 public:
  Engine(const ModelDescription& description, const PredictorOptions& options, bool deferred)
      : lens_(description.lens),
        model_(description.config, {.device = options.precision.device_for(options.device),
                                    .type = options.precision.dtype_on(options.device),
                                    .random_weights = false,
                                    .masters = false,
                                    .deferred = deferred}),
        // A CPU traces again in a few milliseconds. A GPU must capture again, so it keeps several cameras' sizes.
        programs_({}, device().memory().is_host() ? 1 : 8, description.config.block == nullptr) {
    description.check();
  }

  const AnyGraphDepth& model() const { return model_; }
  const Lens& lens() const { return lens_; }

  /// A GPU also makes its plans and captures its graph, so that the first prediction is as quick as any.
  void warm_up() {
    Lease lease = program_for(1, camera_aware() ? lens_.input_size_for(lens_.input) : lens_.input);
    if (device().memory().is_host()) return;
    Program& program = lease->program;
    program.input().fill(0);
    if (camera_aware()) program.input(1).fill(0);
    program.run();
    program.run();
  }

  std::vector<DepthMap> predict_batch(std::span<const ImageView> images, const PredictOptions& options) {
    for (const ImageView& image : images) check(image, options);
    // A CPU is fastest on one image, whose maps stay in its caches.
    const std::size_t max_batch = device().memory().is_host() ? 1 : 8;
    std::vector<DepthMap> maps(images.size());
    for (std::size_t begin = 0, end = 1; begin < images.size(); begin = end++) {
      while (end < images.size() && end - begin < max_batch &&
             input_for(images[end], options) == input_for(images[begin], options))
        ++end;
      fill_maps(images.subspan(begin, end - begin), &maps[begin], options);
    }
    return maps;
  }

  void predict_into(const ImageView& image, float* depth, float* uncertainty, const PredictOptions& options) {
    check(image, options);
    const bool needs_floor = uncertainty != nullptr && device().memory().is_host();
    const Job job{image, {image, device()}, depth, uncertainty, needs_floor ? detail::relative_error_floor(image) : 0};
    run({&job, 1}, options);
  }

 private:
  using Lease = detail::ProgramCache::Lease;

  /// `pixels` and the results are in the device's memory.
  struct Job {
    ImageView image;
    detail::DeviceImage pixels;
    float *depth, *uncertainty;
    float relative_error_floor;
  };

  const Device& device() const { return model_.device(); }
  bool camera_aware() const { return model_.config().camera_aware; }
  Size input_for(const ImageView& image, const PredictOptions& options) const {
    return lens_.input_size_for({image.height, image.width}, options.size);
  }

  void fill_maps(std::span<const ImageView> images, DepthMap* maps, const PredictOptions& options) {
    std::vector<FloatImage*> planes;
    for (std::size_t i = 0; i < images.size(); ++i) {
      const ImageView& image = images[i];
      DepthMap& map = maps[i];
      for (FloatImage* plane : {&map.depth, &map.uncertainty})
        *planes.emplace_back(plane) = {image.height, image.width};
      std::tie(map.focal, map.focal_source) = focal_used(lens_, image, options.focal);
    }
    if (!device().memory().is_host()) return run_with_transfers(images, planes, options);
    for (FloatImage* plane : planes) plane->values.resize(plane->height * plane->width);
    predict_into(images[0], planes[0]->values.data(), planes[1]->values.data(), options);
  }

  /// The results come back in one download, and are appended to the empty planes as they arrive.
  void run_with_transfers(std::span<const ImageView> images, std::span<FloatImage* const> planes,
                          const PredictOptions& options) {
    Index values = 0;
    for (const FloatImage* plane : planes) values += plane->height * plane->width;
    const View results = View::allocate(device(), DType::float32, {values});
    std::vector<Job> jobs;
    auto* next = results.data<float>();
    for (const ImageView& image : images) {
      const Index pixels = image.height * image.width;
      jobs.push_back({image,
                      {image, device(), detail::DeviceImage::Pixels::on_host},
                      next,
                      next + pixels,
                      detail::relative_error_floor(image)});
      next += 2 * pixels;
    }
    run(jobs, options);
    for (FloatImage* plane : planes) plane->values.reserve(plane->height * plane->width);
    device().memory().download(results.data(), results.bytes(), [&](const std::byte* chunk, Index bytes) {
      for (std::span left(reinterpret_cast<const float*>(chunk), bytes / sizeof(float)); !left.empty();) {
        FloatImage& plane = *planes.front();
        const std::size_t room = plane.height * plane.width - plane.values.size();
        const auto taken = left.first(std::min(room, left.size()));
        plane.values.insert(plane.values.end(), taken.begin(), taken.end());
        left = left.subspan(taken.size());
        if (taken.size() == room) planes = planes.subspan(1);
      }
    });
  }

  /// The jobs have one input size.
  [[gnu::noinline]] void run(std::span<const Job> jobs, const PredictOptions& options) {
    const Size size = input_for(jobs[0].image, options);
    Lease lease = program_for(std::ssize(jobs), size);
    Program& program = lease->program;
    for (Index i = 0; i < std::ssize(jobs); ++i) {
      const ImageView& image = jobs[i].image;
      const View input = program.input().view().sliced(0, i, i + 1).reshaped({size.height, size.width, 3});
      jobs[i].pixels.prepare_into(input);
      if (camera_aware()) write_camera(program.input(1).view().sliced(0, i, i + 1), image, options);
    }
    const std::vector<AnyTensor>& outputs = program.run();
    for (Index i = 0; i < std::ssize(jobs); ++i)
      write_results(jobs[i], outputs, i, depth_scale(jobs[i].image, options));
  }

  /// Number by number, since a CUDA graph around the caller could not hold an upload.
  [[gnu::cold]] void write_camera(const View& to, const ImageView& image, const PredictOptions& options) const {
    const auto numbers =
        CameraEncoding::of({{image.height, image.width}, focal_of(image, options), options.principal_point},
                           options.focal || image.exif_focal);
    for (Index i = 0; i < CameraEncoding::size; ++i)
      detail::launch(
          op::Elementwise{.function = ElementwiseOp::constant, .y = to.sliced(3, i, i + 1), .p = numbers[i]});
  }

  [[gnu::cold]] void write_results(const Job& job, const std::vector<AnyTensor>& outputs, Index number,
                                   double scale) const {
    using namespace detail;
    const Shape shape{1, job.image.height, job.image.width, 1};
    const auto output = [&](std::size_t which) { return outputs[which].view().sliced(0, number, number + 1); };
    const auto resize_into = [](const View& to, const View& from) {
      launch(op::Resize{cast(AnyTensor(from), DType::float32).view(), {}, to});
    };
    // Sky is decided at the image's size, so that no pixel is a blend of sky and a surface.
    View sky;
    if (camera_aware()) {
      sky = View::allocate(device(), DType::float32, shape);
      resize_into(sky, output(2));
      launch(op::Elementwise{.function = ElementwiseOp::relu, .a = sky, .y = sky});
    }
    const auto write = [&](float* to, const View& values, double on_sky) {
      const View target = View::borrow(to, device(), DType::float32, shape);
      resize_into(target, scaled(values, scale));
      if (sky)
        launch(op::Elementwise{ElementwiseOp::where, sky, filled(device(), DType::float32, {}, on_sky).broadcast(shape),
                               target, target});
    };
    if (job.depth != nullptr) write(job.depth, output(0), model_.config().max_depth);
    if (job.uncertainty == nullptr) return;
    View error = map(ElementwiseOp::exp, output(1));
    if (job.relative_error_floor > 0 && model_.config().uncertainty)
      error = map(ElementwiseOp::maximum, error, scaled(output(0), job.relative_error_floor));
    write(job.uncertainty, error, infinity());
  }

  /// A program for the calling thread alone.
  [[gnu::noinline]] Lease program_for(Index batch, Size size) {
    const auto forward = [this](const std::vector<AnyTensor>& inputs) {
      if (!camera_aware()) {
        const auto [depth, log_scale] = model_(inputs[0]);
        return std::vector{depth, log_scale};
      }
      const MetricPrediction prediction = model_.predict_metric(inputs[0], inputs[1]);
      const auto [depth, log_scale] = model_.to_metres(prediction);
      return std::vector{depth, log_scale, prediction.sky_logit};
    };
    detail::CallSignature signature{device(), {{{batch, size.height, size.width, 3}, model_.dtype()}}};
    if (camera_aware()) signature.inputs.push_back({{batch, 1, 1, CameraEncoding::size}, DType::float32});
    return programs_.acquire(forward, signature);
  }

  [[gnu::noinline]] void check(const ImageView& image, const PredictOptions& options) const {
    image.check();
    if (options.focal) lens_.require_takes_focal();
    const Point centre = options.principal_point.value_or(Point{});
    require(std::abs(centre.x) + std::abs(centre.y) < 100 * double(image.width + image.height),
            "predict: the principal point is far outside the image");
    input_for(image, options);
    depth_scale(image, options);  // refuses a bad focal length before any buffer is written
  }

  double focal_of(const ImageView& image, const PredictOptions& options) const {
    return focal_used(lens_, image, options.focal).first.value_or(0);
  }

  [[gnu::noinline]] double depth_scale(const ImageView& image, const PredictOptions& options) const {
    return lens_.takes_focal() ? lens_.depth_scale({image.height, image.width}, focal_of(image, options)) : 1;
  }

  Lens lens_;
  AnyGraphDepth model_;
  detail::ProgramCache programs_;
};

GRAPHDEPTH_COMPILED void Predictor::adopt(const std::shared_ptr<Engine>& engine) {
  predict_batch_ = [engine](const auto&... arguments) { return engine->predict_batch(arguments...); };
  predict_into_ = [engine](const auto&... arguments) { engine->predict_into(arguments...); };
  model_ = &engine->model();
  lens_ = engine->lens();
}

GRAPHDEPTH_COMPILED Predictor::Predictor(const Safetensors& weights, const PredictorOptions& options) {
  const auto engine = std::make_shared<Engine>(describe(weights), options, true);
  load_weights(engine->model(), weights);
  // Tracing takes the weights out of the file one at a time, so they are never all held in two forms.
  engine->warm_up();
  adopt(engine);
}

GRAPHDEPTH_COMPILED Predictor::Predictor(const AnyGraphDepth& model, const Lens& lens) {
  adopt(std::make_shared<Engine>(ModelDescription{model.config(), lens},
                                 PredictorOptions{model.device(), model.dtype()}, false));
  for (std::size_t i = 0; i < model.state().size(); ++i) model_->state()[i].assign(model.state()[i].full_precision());
}

}  // namespace graphdepth

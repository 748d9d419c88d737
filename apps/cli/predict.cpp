#include "predict.hpp"

#include <algorithm>
#include <cstring>
#include <format>
#include <future>
#include <graphdepth/util/output_folder.hpp>
#include <ranges>

#include "flag_names.hpp"
#include "inputs.hpp"
#include "interrupt.hpp"
#include "output_names.hpp"
#include "predict_outputs.hpp"
#include "predict_video.hpp"

namespace graphdepth::cli {
namespace {

using Path = std::filesystem::path;

void add_failure(Report& report, const Path& input, const std::string& message) {
  const std::string shown = with_flag_names(message.contains(input.string()) ? message : text(input, ": ", message));
  note("error: ", shown);
  report.json["failures"].push_back({{"image", input.string()}, {"error", shown}});
  report.exit_status = 1;
}

void report_inputs(Report& report, const InputImages& inputs) {
  for (const auto& [input, message] : inputs.failures) add_failure(report, input, message);
  if (inputs.earlier_results > 0) note("Skipped ", counted(inputs.earlier_results, "earlier result"));
  constexpr std::size_t max_named = 10;
  std::string names;
  for (const Path& file : inputs.other_files) {
    report.json["skipped"].push_back(file.string());
    if (report.json["skipped"].size() <= max_named) names += text(names.empty() ? "" : ", ", file);
  }
  if (names.empty()) return;
  note("Skipped ", counted(std::ssize(inputs.other_files), "file"), " of another kind than an image: ", names,
       inputs.other_files.size() > max_named ? ", ..." : "");
}

std::string describe_depth(float metres, float error) {
  if (is_infinite(error)) return "sky";
  return std::format("{:.2f} m{}", metres, is_nan(error) ? "" : std::format(", give or take {:.2f}", error));
}

/// Zeros if it is all sky.
std::ranges::minmax_result<float> range_of_surfaces(const DepthMap& map) {
  const auto is_surface = [](const auto& pixel) { return !is_infinite(std::get<1>(pixel)); };
  auto depths =
      std::views::zip(map.depth.values, map.uncertainty.values) | std::views::filter(is_surface) | std::views::keys;
  return depths.empty() ? std::ranges::minmax_result<float>{} : std::ranges::minmax(depths);
}

/// Numbers compare by value, so frame 2 comes before frame 10.
bool precedes_in_sequence(const Path& a, const Path& b) { return strverscmp(a.c_str(), b.c_str()) < 0; }

/// Predicts a list of images. Whatever goes wrong with one costs only its own results.
class BatchPrediction {
 public:
  BatchPrediction(const PredictArguments& arguments, FramePredictor predict, std::vector<PredictOutput> outputs,
                  Report& report)
      : arguments_(arguments),
        predict_(std::move(predict)),
        outputs_(std::move(outputs)),
        folder_(arguments.out, {.overwrite = arguments.overwrite}),
        report_(report) {}

  void run(const std::vector<Job>& jobs) {
    run_overlapped(jobs);
    // Memory may have run out because of a neighbour, so these get a second try with nothing beside them.
    overlapped_ = false;
    for (const Job* job : short_of_memory_) {
      if (!interrupted()) finish(start(*job, start_reading(*job)));
    }
  }

 private:
  struct Result {
    const Job& job;
    Image image;
    FrameResult frame;
    std::vector<std::future<Path>> writes{};  ///< Last, so that they end before what they read does.
  };

  /// Decoding and encoding take longer than the network, so they run beside it, an image ahead and an image behind.
  void run_overlapped(const std::vector<Job>& jobs) {
    ProgressBar bar(std::ssize(jobs));
    std::future<Image> next = start_reading(jobs.front());
    std::unique_ptr<Result> previous;
    for (Index done = 0; done < std::ssize(jobs) && !interrupted(); ++done) {
      if (done > 0) bar.show(done);
      std::future<Image> reading =
          std::exchange(next, done + 1 < std::ssize(jobs) ? start_reading(jobs[done + 1]) : std::future<Image>());
      finish(std::exchange(previous, start(jobs[done], std::move(reading))));
    }
    finish(std::move(previous));
  }

  /// Where no thread can be started, the work waits for its `get`.
  template <class Work>
  auto in_background(Work work) const {
    return std::async(overlapped_ ? std::launch::async | std::launch::deferred : std::launch::deferred, work);
  }

  /// Asks about every file first, so that a refused image costs no work and leaves no part of its results.
  std::future<Image> start_reading(const Job& job) const {
    return in_background([this, &job] {
      for (const PredictOutput& output : outputs_) folder_.check(job.prefix + output.suffix, job.image);
      return read_image(job.image);
    });
  }

  /// Predicts, and starts the writes. Null if it failed.
  std::unique_ptr<Result> start(const Job& job, std::future<Image> reading) {
    std::unique_ptr<Result> started;
    attempt(job, [&] {
      auto result = std::make_unique<Result>(job, reading.get(), FrameResult{});
      result->frame = predict_(result->image, job.stem, job.image, arguments_.sequence);
      for (const PredictOutput& output : outputs_) {
        result->writes.push_back(in_background([this, &output, &job, &image = result->image, &frame = result->frame] {
          return folder_.write(job.prefix + output.suffix, job.image,
                               [&](const Path& path) { output.write(path, image, frame); });
        }));
      }
      started = std::move(result);
    });
    return started;
  }

  /// An image is reported only once its files are there.
  void finish(std::unique_ptr<Result> result) {
    if (!result) return;
    attempt(result->job, [&] {
      std::vector<std::string> files;
      for (std::future<Path>& write : result->writes) files.push_back(write.get());
      add_result(*result, files);
    });
  }

  void attempt(const Job& job, FunctionRef<void()> work) {
    const auto lacks_memory = [&](const std::string& message) {
      if (overlapped_) return short_of_memory_.push_back(&job);
      add_failure(report_, job.image, message);
    };
    try {
      work();
    } catch (const std::bad_alloc&) {
      lacks_memory("there is not enough memory; shrink the image");
    } catch (const OutOfMemory& error) {
      lacks_memory(error.what());
    } catch (const std::exception& error) {
      add_failure(report_, job.image, error.what());
    }
  }

  std::vector<std::string> warnings_of(const Image& image, const DepthMap& map) const {
    std::vector<std::string> warnings = image.warnings;
    const bool writes_cloud = std::ranges::contains(arguments_.formats, "ply");
    if (!image.focal_note.empty() && map.focal_source != FocalSource::caller && (map.focal || writes_cloud))
      warnings.push_back(image.focal_note);
    if (writes_cloud && !map.focal && !image.exif_focal) {
      warnings.push_back(std::format("no focal length is known, so the cloud is spread as by a {} mm lens",
                                     fallback_equivalent_millimetres));
    }
    return warnings;
  }

  void add_result(const Result& result, const std::vector<std::string>& files) {
    const DepthMap& map = result.frame.map;
    const std::string name = result.job.image;
    const auto [nearest, farthest] = range_of_surfaces(map);
    const float centre = map.depth(map.height() / 2, map.width() / 2);
    const float error = map.uncertainty(map.height() / 2, map.width() / 2);
    const std::vector<std::string> warnings = warnings_of(result.image, map);
    for (const std::string& warning : warnings) note("warning: ", name, ": ", warning);
    report_.json["images"].push_back({{"image", name},
                                      {"height", map.height()},
                                      {"width", map.width()},
                                      {"min_depth", nearest},
                                      {"max_depth", farthest},
                                      {"centre_depth", centre},
                                      {"centre_uncertainty", error},
                                      {"focal", value_or_null(map.focal)},
                                      {"focal_source", to_string(map.focal_source)},
                                      {"warnings", warnings},
                                      {"files", files}});
    report_.words += std::format("{}: {}; at the centre {}{}\n", name,
                                 nearest > 0 ? std::format("{:.2f} to {:.2f} m", nearest, farthest) : "no surface",
                                 describe_depth(centre, error), describe_focal(map));
    if (result.frame.is_cut) report_.json["images"].back()["cut"] = *result.frame.is_cut;
    if (const std::optional<double> altitude = result.frame.altitude) {
      report_.json["images"].back()["altitude"] = *altitude;
      report_.words +=
          std::format("  scaled to the drone's recorded height of {:.0f} m above its take-off point\n", *altitude);
    }
    if (result.frame.points) add_points(*result.frame.points);
    for (const std::string& file : files) report_.words += std::format("  {}\n", file);
  }

  void add_points(const PointReport& points) {
    const auto& [used, outvoted, invalid, scale] = points;
    report_.json["images"].back()["points"] = {
        {"used", used}, {"outvoted", outvoted}, {"invalid", invalid}, {"scale", scale}};
    report_.words += std::format("  {} used, {} outvoted and {} invalid; they are {:.2f} times the predicted depth\n",
                                 counted(used, "point"), outvoted, invalid, scale);
  }

  const PredictArguments& arguments_;
  FramePredictor predict_;
  std::vector<PredictOutput> outputs_;
  OutputFolder folder_;
  Report& report_;
  bool overlapped_ = true;
  std::vector<const Job*> short_of_memory_;
};

void predict_images(std::vector<InputImages::Found> images, const PredictArguments& arguments,
                    const FramePredictor& predictor, Report& report) {
  if (arguments.sequence) std::ranges::stable_sort(images, precedes_in_sequence, &InputImages::Found::image);
  const std::vector<PredictOutput> outputs = outputs_of(arguments, predictor);
  std::vector<std::string> suffixes;
  std::ranges::transform(outputs, std::back_inserter(suffixes), &PredictOutput::suffix);
  BatchPrediction(arguments, predictor, outputs, report).run(name_results(images, arguments.out, suffixes));
}

}  // namespace

Report predict(const PredictArguments& arguments, const Compute& compute) {
  const FramePredictor predictor(arguments, load_predictor(arguments.weights, compute));
  Report report{{{"images", Json::array()}, {"failures", Json::array()}, {"skipped", Json::array()}}};
  InputImages inputs(arguments.inputs);
  const std::vector<Path>& videos = inputs.videos;
  report_inputs(report, inputs);
  require(!inputs.images.empty() || !videos.empty() || !inputs.failures.empty(),
          "every input is an earlier result of graphdepth; give the images themselves");
  const std::size_t subjects =
      videos.size() + (arguments.sequence ? std::min(inputs.images.size(), 1UZ) : inputs.images.size());
  require(subjects <= 1 || arguments.points.empty() || (is_directory(arguments.points) && videos.empty()),
          "--points needs one image or clip, or else a folder with a file for each image");

  stop_cleanly_on_interrupt();
  if (!inputs.images.empty()) predict_images(std::move(inputs.images), arguments, predictor, report);
  for (const Path& video : videos) {
    if (interrupted()) break;
    try {
      const Report own = predict_video(video, arguments, predictor);
      report.json["videos"].push_back(own.json);
      report.words += own.words;
    } catch (const Error& error) {
      add_failure(report, video, error.what());
    }
  }
  if (interrupted()) report.exit_status = interrupted_status();
  return report;
}

}  // namespace graphdepth::cli

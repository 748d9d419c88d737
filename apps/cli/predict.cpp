#include <algorithm>
#include <future>
#include <graphdepth/io/ply.hpp>
#include <graphdepth/io/png_writer.hpp>
#include <graphdepth/viz/preview.hpp>

#include "flag_names.hpp"
#include "inputs.hpp"
#include "interrupt.hpp"
#include "output_names.hpp"
#include "predict.hpp"

namespace graphdepth::cli {
namespace {

using Path = std::filesystem::path;

struct Output {
  const char* format;
  const char* suffix;
  void (*write)(const Path& path, const Image& image, const DepthMap& map);
};

template <auto write, FloatImage DepthMap::* plane>
void write_plane(const Path& path, const Image& /*image*/, const DepthMap& map) {
  write(path, map.*plane);
}

void write_preview(const Path& path, const Image& image, const DepthMap& map) {
  write_png(path, render_preview(image, map));
}

void write_cloud(const Path& path, const Image& image, const DepthMap& map) {
  const std::optional<double> known = map.focal ? map.focal : image.exif_focal;
  if (!known) note(path, ": no focal length is known, so the cloud is spread as by a 28 mm lens");
  write_ply(path, image, map.depth, known.value_or(Exif::focal_of_equivalent(28, image.height, image.width)));
}

constexpr auto all_outputs = std::to_array<Output>({
    {"preview", preview_suffix, write_preview},
    {"png16", ".depth.png", write_plane<write_depth_png, &DepthMap::depth>},
    {"png16", ".uncertainty.png", write_plane<write_depth_png, &DepthMap::uncertainty>},
    {"npy", ".depth.npy", write_plane<write_npy, &DepthMap::depth>},
    {"npy", ".uncertainty.npy", write_plane<write_npy, &DepthMap::uncertainty>},
    {"pfm", ".depth.pfm", write_plane<write_pfm, &DepthMap::depth>},
    {"pfm", ".uncertainty.pfm", write_plane<write_pfm, &DepthMap::uncertainty>},
    {"ply", ".ply", write_cloud},
});

std::string focal_words(const DepthMap& map) {
  if (!map.focal) return "";
  const char* source = map.focal_source == FocalSource::exif      ? " from EXIF"
                       : map.focal_source == FocalSource::assumed ? " assumed (set it with --focal)"
                                                                  : "";
  return text("; focal length ", decimal(*map.focal, 0), " px", source);
}

void add_result(Report& report, const Job& job, const DepthMap& map, const std::vector<std::string>& files) {
  const auto [nearest, farthest] = std::minmax_element(map.depth.values.begin(), map.depth.values.end());
  const float centre = map.depth(map.height() / 2, map.width() / 2);
  const float error = map.uncertainty(map.height() / 2, map.width() / 2);
  report.json["images"].push_back({{"image", job.image.string()},
                                   {"height", map.height()},
                                   {"width", map.width()},
                                   {"min_depth", *nearest},
                                   {"max_depth", *farthest},
                                   {"centre_depth", centre},
                                   {"centre_uncertainty", error},
                                   {"focal", value_or_null(map.focal)},
                                   {"focal_source", to_string(map.focal_source)},
                                   {"files", files}});
  report.words += text(job.image, ": ", decimal(*nearest, 2), " to ", decimal(*farthest, 2), " m; at the centre ",
                       decimal(centre, 2), " m", is_nan(error) ? "" : ", give or take " + decimal(error, 2),
                       focal_words(map), "\n");
  for (const std::string& file : files) report.words += text("  ", file, "\n");
}

/// A picture that cannot be read costs only its own result.
std::optional<Image> read_or_report(std::future<Image> reading, const Path& path, Report& report) {
  try {
    return reading.get();
  } catch (const Error& error) {
    const std::string message = with_flag_names(error.what());
    note("error: ", message);
    report.json["failures"].push_back({{"image", path.string()}, {"error", message}});
    report.exit_status = 1;
    return std::nullopt;
  }
}

}  // namespace

Report predict(const PredictArguments& arguments, const Compute& compute) {
  const Predictor predictor = load_predictor(arguments.weights, compute);
  std::vector<Output> outputs;
  std::vector<std::string> suffixes;
  for (const Output& output : all_outputs) {
    if (std::count(arguments.formats.begin(), arguments.formats.end(), output.format) == 0) continue;
    if (!predictor.config().uncertainty && std::string_view(output.suffix).starts_with(".uncertainty")) continue;
    outputs.push_back(output);
    suffixes.emplace_back(output.suffix);
  }
  std::vector<Job> jobs = find_pictures(arguments.inputs, arguments.out);
  keep_apart(jobs, suffixes);
  stop_cleanly_on_interrupt();

  Report report{{{"images", Json::array()}, {"failures", Json::array()}}};
  ProgressBar bar(std::ssize(jobs));
  // Decoding and encoding take longer than the network, so they run beside it, a picture ahead and a picture behind.
  const auto start_reading = [&](Index index) {
    if (index >= std::ssize(jobs)) return std::future<Image>();
    return std::async(std::launch::async, [&path = jobs[index].image] { return read_image(path); });
  };
  std::future<Image> next = start_reading(0);
  std::vector<std::future<void>> writes;
  const auto finish_writing = [&] {
    for (std::future<void>& write : std::exchange(writes, {})) write.get();
  };
  for (Index done = 0; done < std::ssize(jobs) && !interrupted(); ++done) {
    if (done > 0) bar.show(done);
    const Job& job = jobs[done];
    std::optional<Image> image = read_or_report(std::exchange(next, start_reading(done + 1)), job.image, report);
    if (!image) continue;
    DepthMap map = predictor.predict(*image, {arguments.focal});
    const auto result = std::make_shared<const std::pair<Image, DepthMap>>(*std::move(image), std::move(map));
    finish_writing();
    make_folder(absolute(Path(job.prefix)).parent_path());
    std::vector<std::string> files;
    for (const Output& output : outputs) {
      writes.push_back(std::async(std::launch::async, [=, path = files.emplace_back(job.prefix + output.suffix)] {
        output.write(path, result->first, result->second);
      }));
    }
    add_result(report, job, result->second, files);
  }
  finish_writing();
  if (interrupted()) report.exit_status = interrupted_status();
  return report;
}

}  // namespace graphdepth::cli

#include "predict_video.hpp"

#include <format>
#include <graphdepth/util/output_folder.hpp>

#include "console.hpp"
#include "ffmpeg.hpp"
#include "interrupt.hpp"
#include "predict_outputs.hpp"

namespace graphdepth::cli {
namespace {

class VideoPrediction {
 public:
  using Path = std::filesystem::path;

  VideoPrediction(const Path& video, const PredictArguments& arguments, FramePredictor predictor)
      : video_(video),
        predictor_(std::move(predictor)),
        reader_(video),
        folder_(arguments.out, {.overwrite = arguments.overwrite}),
        outputs_(outputs_of(arguments, predictor_)),
        has_preview_(std::erase_if(outputs_, [](const PredictOutput& output) {
                       return std::string_view(output.format) == "preview";
                     }) > 0) {}

  Report run() {
    std::vector<std::string> files;
    if (has_preview_) {
      files.push_back(folder_.write(video_.stem() += ".preview.mp4", video_, [&](const Path& path) {
        VideoWriter writer(path, reader_.frame_rate());
        predict_frames(&writer);
        writer.finish();
      }));
    } else {
      predict_frames(nullptr);
    }
    if (!outputs_.empty()) files.push_back(folder_.path() / video_.stem() / "");
    Report report{
        {{"video", video_.string()},
         {"frames", frames_},
         {"cuts", cuts_},
         {"frames_with_points", with_points_},
         {"files", files}},
        std::format("{}: {}, {}{}{}\n", video_.string(), counted(frames_, "frame"), counted(std::ssize(cuts_), "cut"),
                    with_points_ > 0 ? std::format(", points on {}", with_points_) : "", focal_)};
    for (const std::string& file : files) report.words += std::format("  {}\n", file);
    return report;
  }

 private:
  void predict_frames(VideoWriter* preview) {
    ProgressBar bar(0);
    while (const std::optional<Image> frame = reader_.next()) {
      require(!interrupted(), "it was interrupted after ", counted(frames_, "frame"));
      const std::string number = std::format("{:06}", ++frames_);
      const FrameResult result = predictor_(*frame, number, video_, true);
      if (frames_ > 1 && result.is_cut.value_or(false)) cuts_.push_back(frames_);
      with_points_ += Index{result.points && result.points->used > 0};
      focal_ = describe_focal(result.map);
      if (preview != nullptr) preview->write(render_preview(*frame, result.map, result.scales));
      for (const PredictOutput& output : outputs_)
        folder_.write(video_.stem() / (number + output.suffix), video_,
                      [&](const Path& path) { output.write(path, *frame, result); });
      bar.show(frames_, text("of the frames of ", video_));
    }
    require(frames_ > 0, ErrorCode::invalid_file, "it has no frames");
  }

  Path video_;
  FramePredictor predictor_;
  VideoReader reader_;
  OutputFolder folder_;
  std::vector<PredictOutput> outputs_;
  bool has_preview_;
  Index frames_ = 0, with_points_ = 0;
  std::vector<Index> cuts_;
  std::string focal_;
};

}  // namespace

Report predict_video(const std::filesystem::path& video, const PredictArguments& arguments, FramePredictor predictor) {
  return VideoPrediction(video, arguments, std::move(predictor)).run();
}

}  // namespace graphdepth::cli

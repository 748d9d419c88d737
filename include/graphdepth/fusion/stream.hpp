#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <ranges>
#include <span>
#include <vector>

#include "graphdepth/fusion/block_matching.hpp"
#include "graphdepth/fusion/ego_motion.hpp"
#include "graphdepth/fusion/points.hpp"
#include "graphdepth/vision/bilinear.hpp"

namespace graphdepth {

struct StreamReport {
  bool is_cut = false;  ///< Nothing was carried over: this is the first frame, or too little of it matches the last.
  PointReport points{};
};

/// Steadies the depth of one camera's successive frames, and carries the correction of measured points on to later
/// ones. It keeps only small maps of the last frame.
class DepthStream {
 public:
  /// Changes `map`, the prediction for `image`. If it throws, the frame counts as one without points.
  StreamReport update(DepthMap& map, const ImageView& image, std::span<const DepthPoint> points = {},
                      const PointOptions& options = {}) {
    map.require_matches(image);
    Frame frame{{image.height, image.width}, detail::LumaPyramid(image)};
    const std::vector<Message> messages =
        last_ && last_->size == frame.size ? messages_for(frame, *last_, map) : std::vector<Message>();
    StreamReport report{.is_cut = messages.empty()};
    const Size size = frame.luma.size();
    const auto remember = [&] { return thumbnail(map.depth, size.height, size.width); };
    const auto still = messages | std::views::filter(&Message::is_static) | std::ranges::to<std::vector>();
    if (!report.is_cut) spread(map, image, still, &Message::change, 0.3, 0.8);
    frame.steadied = remember();
    if (!report.is_cut && last_ && last_->corrected.values != last_->steadied.values)
      spread(map, image, messages, &Message::correction, 3, 1);
    frame.corrected = remember();
    Frame& kept = last_.emplace(std::move(frame));
    if (points.empty()) return report;
    report.points = correct_with_points(map, image, points, options);
    kept.corrected = remember();
    return report;
  }

  /// The next frame starts a new clip.
  void reset() { last_.reset(); }

 private:
  struct Frame {
    Size size;
    detail::LumaPyramid luma;
    FloatImage steadied{}, corrected{};  ///< Depth at the luma's size, without and with the points' correction.
  };

  /// What a pixel gets from its match, in log depth.
  struct Message {
    Index y, x;
    bool is_static;     ///< It moved only as the camera did.
    double change;      ///< The depth that the last frame expects over the predicted one.
    double correction;  ///< The one that points gave it.
  };

  /// None after a cut.
  static std::vector<Message> messages_for(const Frame& frame, const Frame& last, const DepthMap& map) {
    const Size size = frame.luma.size();
    const double across = double(size.width) / double(frame.size.width);
    const double down = double(size.height) / double(frame.size.height);
    // The motion's effect on depth depends little on the focal length, so an ordinary one serves if none is known.
    const Camera camera{size, across * map.focal.value_or(0.65 * frame.size.diagonal()), {}, down / across};
    const double pixel = 1 / camera.focal.value_or(1);
    const auto track_of = [&](const detail::Match& match) {
      return detail::Track{ray_through(camera, match.before), ray_through(camera, match.now),
                           at(last.steadied, match.before)};
    };

    std::vector<detail::Match> matches = frame.luma.match(last.luma);
    const auto textured = std::ranges::count_if(matches, &detail::Match::is_textured);
    std::erase_if(
        matches, [&](const detail::Match& match) { return !match.is_similar || at(last.steadied, match.before) <= 0; });
    std::vector<detail::Track> tracks;
    for (const detail::Match& match : matches) {
      if (match.is_textured) tracks.push_back(track_of(match));
    }
    const detail::EgoMotion motion(tracks, 0.3 * pixel);
    const auto is_rigid = [&](const detail::Track& track) {
      return motion.error(track) < pixel && motion.depth_after(track) > 0;
    };
    if (std::ranges::count_if(tracks, is_rigid) < std::max<Index>(12, textured / 4)) return {};

    std::vector<Message> messages;
    for (const detail::Match& match : matches) {
      const auto y = Index(match.now.y / down);
      const auto x = Index(match.now.x / across);
      if (!map.shows_surface(y, x)) continue;
      const detail::Track track = track_of(match);
      const bool is_static = is_rigid(track);
      const double change = std::log((is_static ? motion.depth_after(track) : track.depth) / map.depth(y, x));
      messages.push_back({y, x, is_static, change, std::log(at(last.corrected, match.before) / track.depth)});
    }
    if (messages.empty()) return {};
    // A patch across an edge matches by one surface, while its centre may now show the other.
    const double usual =
        detail::median_of(messages | std::views::transform(&Message::change) | std::ranges::to<std::vector>());
    std::erase_if(messages, [&](const Message& message) { return std::abs(message.change - usual) > 0.15; });
    if (std::ranges::none_of(messages, &Message::is_static)) return {};
    return messages;
  }

  static float at(const FloatImage& map, Point point) {
    const detail::BilinearTaps taps({map.height, map.width}, point.y, point.x);
    const auto [low, high] =
        std::ranges::minmax(taps.pixels | std::views::transform([&](Index i) { return map.values[i]; }));
    return high > 1.1F * low ? map.values[taps.nearest()] : taps(map.values.data());
  }

  /// Fits a field to one kind of message, and applies `fraction` of it. A message far from the others counts less.
  static void spread(DepthMap& map, const ImageView& image, std::span<const Message> messages, double Message::* kind,
                     double precision, double fraction) {
    const double median = detail::median_of(messages | std::views::transform(kind) | std::ranges::to<std::vector>());
    const detail::SurfaceGraph graph(image, map, 5e5);
    detail::BandMatrix matrix = graph.laplacian(1e-4);
    std::vector<double> mass(graph.size());
    std::vector<double> information(graph.size());
    for (const Message& message : messages) {
      const double value = message.*kind - median;
      const double weight = precision / (1 + std::pow(value / 0.04, 2));
      const detail::SurfaceGraph::Taps taps = graph.taps(message.y, message.x);
      taps.add_to(mass, weight);
      taps.add_to(information, weight * value);
    }
    // A lumped mass makes each node a convex combination of messages, so no overshoot can grow from frame to frame.
    for (Index node = 0; node < graph.size(); ++node) matrix[node, node] += mass[node];
    const std::vector<double> field = detail::BandCholesky(std::move(matrix)).solve(std::move(information));
    graph.for_each_surface_pixel([&](Index pixel, const detail::SurfaceGraph::Taps& taps) {
      const float factor = std::exp(float(fraction * (median + taps(field))));
      map.depth.values[pixel] *= factor;
      map.uncertainty.values[pixel] *= factor;
    });
  }

  std::optional<Frame> last_;
};

}  // namespace graphdepth

#pragma once

#include <format>
#include <string>

#include "graphdepth/serialize/safetensors.hpp"
#include "graphdepth/train/history.hpp"
#include "graphdepth/train/progress.hpp"
#include "graphdepth/viz/chart.hpp"

namespace graphdepth::report {

inline constexpr const char* style = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1500px; margin: 0 auto; padding: 16px 28px 40px }
h1 { font-size: 24px; margin-bottom: 4px } h2 { font-size: 18px; margin: 28px 0 8px } h3 { font-size: 15px; margin: 18px 0 2px }
h1, h3, p, dd { overflow-wrap: anywhere } p { margin: 4px 0 } span, .note, dt { color: #566070; font-weight: normal }
figure { margin: 0 } img, svg { display: block; width: 100% }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr)); gap: 14px 28px }
svg text { font-size: 11px; fill: #566070 } .grid { stroke: #dfe3e8 }
polyline { fill: none; stroke: #1f66b3; stroke-width: 1.8; stroke-linejoin: round } circle { fill: #1f66b3 }
.sample { display: grid; grid-template-columns: repeat(5, 1fr); gap: 6px; padding-bottom: 20px; font-size: 13px }
.scale { grid-column: span 2; height: 10px; position: relative; margin: 0 20px }
.scale span { position: absolute; top: 11px; transform: translateX(-50%); white-space: nowrap }
dl { display: grid; grid-template-columns: repeat(auto-fill, minmax(170px, 1fr)); gap: 8px 20px } dd { margin: 0 }
)";

inline std::string definition(std::string_view name, std::string_view value) {
  return std::format("<div><dt>{}</dt><dd>{}</dd></div>", escaped(name), escaped(value));
}

/// One page that needs no other file. All but `comparisons`, which are HTML, is shown as text.
struct Page {
  std::string title, data;
  Metadata settings;
  std::string protocol;
  bool shows_training_samples;
  std::string comparisons{};

  std::string html(const Progress& progress, const History& history, bool running) const {
    const auto curve = [&](const char* name, const char* hint, const char* pointer) {
      return chart(name, hint, history.series(pointer), progress.steps);
    };
    std::string scores;
    for (const DepthMetrics::Field& field : DepthMetrics::fields()) {
      const auto values = history.series(text("/validation/", field.name));
      if (!values.empty()) scores += definition(field.name, std::format("{:.4g}", values.back().y));
    }
    std::string choices;
    for (const auto& [name, value] : settings) choices += definition(name, value);
    const char* state = progress.finished() ? "Finished" : running ? "Training" : "Stopped";

    std::string page = std::format(
        "<!DOCTYPE html>\n<html lang='en'><meta charset='utf-8'><meta name='viewport' content='width=device-width'>"
        "{0}<title>{1}</title><style>{2}</style>\n<h1>{1}</h1>",
        running ? "<meta http-equiv='refresh' content='60'>" : "", escaped(title), style);
    page += std::format(
        "<p><b>{}</b> at step {} of {}, in epoch {} of {}. Empty batches: {}. Skipped steps: {}.</p><p>{}</p>\n", state,
        progress.step, progress.steps, progress.epoch(), progress.epochs(), progress.empty_batches,
        progress.skipped_steps, escaped(data));
    page += std::format("<h2>Curves</h2><div class='charts'>{}{}{}{}{}{}</div>\n",
                        curve("Training loss", "mean of the latest steps", "/loss"),
                        curve("Validation delta1", "higher is better", "/validation/delta1"),
                        curve("Validation AbsRel", "lower is better", "/validation/abs_rel"),
                        curve("Validation RMSE", "metres; lower is better", "/validation/rmse"),
                        curve("Coverage of the 90% interval", "0.9 is right", "/validation/coverage90"),
                        curve("Learning rate", "of the decoder", "/learning_rate"));
    page += std::format(
        "<h2>{} samples</h2><p class='note'>Uncertainty is the error that the model expects, on the same scale as its "
        "real error. Grey has no value.</p>{}",
        shows_training_samples ? "Training" : "Validation", comparisons);
    if (!scores.empty()) {
      page += std::format("<h2>Latest validation</h2><p class='note'>Protocol: {}.</p><dl>{}</dl>", escaped(protocol),
                          scores);
    }
    return page + std::format("\n<h2>Settings</h2><dl>{}</dl></html>\n", choices);
  }
};

}  // namespace graphdepth::report

#include <format>
#include <graphdepth/eval/calibrate.hpp>
#include <graphdepth/models/save_model.hpp>
#include <graphdepth/util/output_folder.hpp>

#include "data_inputs.hpp"
#include "inputs.hpp"

namespace graphdepth::cli {

Report export_model(const ExportArguments& arguments, const Compute& compute) {
  const Safetensors file = Safetensors::open(arguments.weights);
  const auto [config, lens] = describe(file, known_blocks);
  require(arguments.out.has_filename(), "--out must name a file, not the folder ", arguments.out);
  OutputFolder folder(arguments.out.parent_path(), {.overwrite = arguments.overwrite});
  folder.check(arguments.out.filename(), arguments.weights);
  const AnyGraphDepth model = load_model(file, config, compute);

  Json json{{"model", arguments.out.string()}};
  std::string summary;
  if (!arguments.data.empty()) {
    const std::optional<double>& fraction = arguments.validation_share;
    const Dataset data =
        open_dataset(arguments.data, arguments.data_options, fraction ? SplitKind::training : SplitKind::validation);
    const Dataset unseen = fraction ? split_off_validation(data, *fraction).validation : data;
    if (unseen.size() > 0) note_camera(DatasetStats(unseen), lens, "the training camera's");
    ProgressBar bar(unseen.size());
    Index done = 0;
    const double factor = calibrate_uncertainty(model, lens, unseen, [&] { bar.show(++done); });
    json["uncertainty_factor"] = factor;
    summary = std::format("Scaled the uncertainty by {:.3f}, from {}\n", factor, counted(unseen.size(), "image"));
  }
  folder.write(arguments.out.filename(), arguments.weights,
               [&](const std::filesystem::path& path) { save_model(model, lens, path, WeightStorage::bytes); });
  const auto bytes = file_size(arguments.out);
  json["bytes"] = bytes;
  return {json, summary + std::format("Wrote {}, {:.1f} MB\n", arguments.out.string(), double(bytes) / 1e6)};
}

}  // namespace graphdepth::cli

#include <graphdepth/eval/calibrate.hpp>
#include <graphdepth/models/save_model.hpp>

#include "inputs.hpp"

namespace graphdepth::cli {

Report export_model(const ExportArguments& arguments, const Compute& compute) {
  require(!exists(arguments.out), arguments.out, " exists already; delete it, or give another --out");
  const Safetensors file = Safetensors::open(arguments.weights);
  const auto [config, lens] = describe(file, known_blocks);
  const AnyGraphDepth model = load_model(file, config, compute);

  Report report{{{"model", arguments.out.string()}}};
  if (!arguments.data.empty()) {
    const std::optional<double>& share = arguments.validation_share;
    const Dataset data =
        open_data(arguments.data, arguments.data_options, share ? SplitKind::training : SplitKind::testing);
    const Dataset unseen = share ? split_off_validation(data, *share).validation : data;
    const double factor = calibrate_uncertainty(model, lens, unseen);
    report.json["uncertainty_factor"] = factor;
    report.words =
        text("Scaled the uncertainty by ", decimal(factor, 3), ", from ", counted(unseen.size(), "image"), "\n");
  }
  save_model(model, lens, arguments.out, WeightStorage::bytes);
  report.json["bytes"] = file_size(arguments.out);
  report.words += text("Wrote ", arguments.out, ", ", decimal(double(file_size(arguments.out)) / 1e6, 1), " MB\n");
  return report;
}

}  // namespace graphdepth::cli

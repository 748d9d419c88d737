// Runs the command that the options name. Each command's work is in the file of its name.

#include "program.hpp"

#include <cstdio>
#include <exception>
#include <graphdepth/io/codecs.hpp>
#include <graphdepth/io/png_writer.hpp>
#include <string>

#include "ablations.hpp"
#include "flag_names.hpp"
#include "options.hpp"

#ifdef GRAPHDEPTH_WITH_CODECS
#include "png_compressor.hpp"
#endif

namespace graphdepth::cli {
namespace {

Report run_command(const std::string& name, const Arguments& arguments, const Placement& placement) {
  require(placement.hosts->size() == 1 || name == "train" || name == "eval", "`", name,
          "` runs on one rank; only train and eval divide their work");
  ComputeArguments chosen = arguments.compute;
  if (name == "objects" && arguments.objects.depth_weights.empty()) {
    require(chosen.precision.empty() || chosen.precision == "float32",
            "the object models are float32; --precision applies only to --depth-weights");
    chosen.precision = "float32";
  }
  if (name == "predict") choose_precision(chosen, arguments.predict.weights, placement);
  if (name == "eval") choose_precision(chosen, arguments.eval.weights, placement);
  const Compute compute = choose_compute(chosen, name == "train" || arguments.bench.train, placement);
  const auto for_ablations = [&] {
    const bool trains = !arguments.ablate.train.data.empty();
    return Compute{compute.device, precision_on(compute.device, arguments.compute.precision, trains)};
  };
  Report report = name == "predict"   ? predict(arguments.predict, compute)
                  : name == "train"   ? train(arguments.train, compute)
                  : name == "eval"    ? eval(arguments.eval, compute)
                  : name == "export"  ? export_model(arguments.exporting, compute)
                  : name == "objects" ? objects(arguments.objects, compute)
                  : name == "bench"   ? bench(arguments.bench, compute)
                                      : ablate(arguments.ablate, compute, for_ablations());
  report.json.update({{"device", compute.device.name()},
                      {"precision", precision_name(chosen, compute.precision)},
                      {"threads", cpu_threads()},
                      {"ranks", placement.hosts->size()}});
  return report;
}

Report failure(const std::string& message, int exit_status) {
  print_note("error: " + message);
  return {{{"error", message}}, "", exit_status};
}

Report parse_and_run(int argc, char** argv, Arguments& arguments, const Placement& placement) {
  CLI::App app("Monocular depth estimation: metres and their uncertainty, from one image.", "graphdepth");
  add_commands(app, arguments);
  try {
    app.parse(argc, argv);
    // A model to fine-tune gives the defaults, so the options are read again on top of those.
    if (Recipe& recipe = arguments.train.recipe; !recipe.starting_weights.empty()) {
      recipe = Recipe::fine_tuning(recipe.starting_weights, known_blocks);
      app.parse(argc, argv);
    }
    return run_command(app.get_subcommands()[0]->get_name(), arguments, placement);
  } catch (const CLI::CallForHelp&) {
    return {{}, app.help()};
  } catch (const CLI::CallForVersion& version) {
    return {{}, text(version.what(), "\n")};
  } catch (const CLI::ParseError& error) {
    if (argc == 1) return {{}, app.help(), 2};
    return failure(text(error.what(), "; see --help"), 2);
  } catch (const std::bad_alloc&) {
    return failure("there is not enough memory; use a smaller image, batch or input size", 1);
  } catch (const std::exception& error) {
    return failure(with_flag_names(error.what()), 1);
  }
}

}  // namespace

Outcome run_program(int argc, char** argv, const Placement& placement) {
  quiet = !placement.hosts->is_root();
#ifdef GRAPHDEPTH_WITH_CODECS
  enable_codecs();
  set_png_compressor(compress_with_libdeflate);
#endif
  Arguments arguments;
  const Report report = parse_and_run(argc, argv, arguments, placement);
  // File names need not be UTF-8.
  const std::string output =
      arguments.json ? report.json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n" : report.words;
  const bool printed = quiet || (std::fputs(output.c_str(), stdout) >= 0 && std::fflush(stdout) == 0);
  return {printed ? report.exit_status : 1, report.json.contains("error")};
}

}  // namespace graphdepth::cli

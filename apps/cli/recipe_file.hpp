#pragma once

#include <CLI/CLI.hpp>
#include <string>

namespace graphdepth::cli {

/// Gives `command` the options of a recipe that the command line left out. A recipe is TOML with the tables [train] and
/// [eval], whose keys are those commands' options. `ablate` takes [train], and the protocol from [eval].
void apply_recipe(const std::string& path, CLI::App& command);

}  // namespace graphdepth::cli

#pragma once

#include <CLI/CLI.hpp>
#include <algorithm>
#include <graphdepth/util/file.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace graphdepth::cli {

/// Gives `command` the values from a recipe's `sections` that the command line left out. A recipe is TOML with a
/// section for each command, whose keys are that command's options.
inline void apply_recipe(const std::string& path, CLI::App& command, const std::vector<std::string>& sections) {
  std::string contents = read_file(path);
  if (contents.starts_with("\xef\xbb\xbf")) contents.erase(0, 3);
  std::istringstream stream(contents);
  const std::vector<CLI::ConfigItem> items = CLI::ConfigTOML().from_config(stream);
  const auto is_set = [](const CLI::Option* option) { return option->count() > 0; };
  bool applies = false;
  for (const std::string& section : sections) {
    for (const CLI::ConfigItem& item : items) {
      if (item.name == "++" || item.name == "--") continue;  // CLI11's marks for a section's ends
      require(item.parents == std::vector<std::string>{"train"} || item.parents == std::vector<std::string>{"eval"},
              path, ": `", item.name, "` must be under [train] or [eval]");
      require(
          item.name != "recipe" &&
              command.get_parent()->get_subcommand(item.parents[0])->get_option_no_throw("--" + item.name) != nullptr,
          path, ": `", item.name, "` is not an option of `", item.parents[0], "`; see --help");
      if (item.parents[0] != section) continue;
      applies = true;
      CLI::Option* option = command.get_option_no_throw("--" + item.name);
      if (option == nullptr || is_set(option) || std::ranges::any_of(option->get_excludes(), is_set)) continue;
      option->add_result(item.inputs)->run_callback();
    }
  }
  require(applies, path, " has no [", sections[0], "] section");
}

}  // namespace graphdepth::cli

#include "recipe_file.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <format>
#include <graphdepth/util/file.hpp>
#include <graphdepth/util/strings.hpp>
#include <set>

namespace graphdepth::cli {
namespace {

toml::table parse_recipe(const std::string& path) {
  const std::string contents = read_file(path);
  try {
    return toml::parse(contents);
  } catch (const toml::parse_error& error) {
    fail(ErrorCode::invalid_file, path, ", line ", error.source().begin.line, " is not TOML: ", error.description());
  }
}

/// What the command line would hold for this value. A flag's name decides what `true` means, as in `no-attention`.
std::string argument_for(const CLI::Option& option, const std::string& name, const toml::node& value) {
  if (option.get_items_expected_max() == 0) {
    require(value.is_boolean(), "`", name, "` must be true or false");
    return option.get_flag_value(name, value.as_boolean()->get() ? "true" : "false");
  }
  if (const auto* string = value.as_string()) return string->get();
  if (const auto* integer = value.as_integer()) return std::to_string(integer->get());
  require(value.is_floating_point(), "`", name, "` must be one number or one string");
  return std::format("{}", value.as_floating_point()->get());
}

class RecipeReader {
 public:
  explicit RecipeReader(CLI::App& command) : command_(&command) {
    for (const CLI::Option* option : command.get_options()) {
      if (option->count() > 0) overridden_.insert(option);
    }
  }

  void read(const std::string& section, const std::string& name, const toml::node& value) {
    const CLI::Option* known = command_->get_parent()->get_subcommand(section)->get_option_no_throw("--" + name);
    require(known != nullptr && name != "recipe" && name != "help", "`", name, "` is not an option of `", section,
            "`; see --help");
    const std::string argument = argument_for(*known, name, value);
    if (!applies(section, name)) return;
    CLI::Option* option = command_->get_option("--" + name);
    const auto is_overridden = [&](const CLI::Option* other) { return overridden_.contains(other); };
    if (is_overridden(option) || std::ranges::any_of(option->get_excludes(), is_overridden)) return;
    require(option->count() == 0, "`", name, "` and its opposite are both given");
    option->add_result(argument)->run_callback();
  }

 private:
  bool applies(const std::string& section, const std::string& name) const {
    if (command_->get_name() != "ablate") return section == command_->get_name();
    const bool set_by_rows = detail::is_one_of(
        name, {"graph", "block", "sage-scales", "attention", "no-attention", "uncertainty", "no-uncertainty"});
    require(section == "eval" ? name == "protocol" : name != "weights", "`ablate` cannot take `", name, "` from [",
            section, "]");
    return !set_by_rows;
  }

  CLI::App* command_;
  std::set<const CLI::Option*> overridden_;
};

}  // namespace

void apply_recipe(const std::string& path, CLI::App& command) {
  const toml::table recipe = parse_recipe(path);
  RecipeReader reader(command);
  for (const auto& [section, table] : recipe) {
    require(table.is_table() && detail::is_one_of(section.str(), {"train", "eval"}), ErrorCode::invalid_file, path,
            ": `", section.str(), "` must be under [train] or [eval]");
    for (const auto& [name, value] : *table.as_table()) {
      const std::string place = text(path, ", line ", name.source().begin.line);
      try {
        reader.read(std::string(section.str()), std::string(name.str()), value);
      } catch (const Error& error) {
        fail_in_file(error, place);
      } catch (const CLI::ParseError& error) {
        throw CLI::ValidationError(place, error.what());
      }
    }
  }
  const std::string wanted = command.get_name() == "eval" ? "eval" : "train";
  require(recipe.contains(wanted), ErrorCode::invalid_file, path, " has no [", wanted, "] section");
}

}  // namespace graphdepth::cli

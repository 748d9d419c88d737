#pragma once

#include <array>
#include <charconv>
#include <span>
#include <string>

#include "graphdepth/models/config.hpp"
#include "graphdepth/models/lens.hpp"
#include "graphdepth/serialize/format_version.hpp"

namespace graphdepth {

/// What a weight file says about itself: enough to build its model and to convert its outputs to metres.
struct ModelDescription {
  GraphDepthConfig config;
  Lens lens;

  void check() const {
    require(config.camera_aware == (lens.rule == LensRule::rays) && (lens.focal || !config.camera_aware),
            "a camera-aware model, and no other, needs a lens with LensRule::rays and a focal length to assume");
  }
};

namespace detail {

/// The shortest digits that read back exactly, in any locale.
inline std::string exact_text(double value) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr};
}

class MetadataReader {
 public:
  explicit MetadataReader(const Safetensors& file) : file_(file) {}

  bool has(const char* key) const { return file_.metadata().contains(key); }

  [[gnu::noinline]] const std::string& get(const char* key) const {
    require(has(key), "its metadata lacks '", key, "'");
    return file_.metadata().at(key);
  }

  template <class Number>
  [[gnu::noinline]] Number number(const char* key, Number min, Number max) const {
    const std::string& digits = get(key);
    Number value{};
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    require(error == std::errc() && end == digits.data() + digits.size() && is_finite(double(value)) && value >= min &&
                value <= max,
            "its '", key, "' is '", digits, "', not a number from ", min, " to ", max);
    return value;
  }

  [[gnu::noinline]] bool flag(const char* key, const char* yes, const char* no) const {
    require(get(key) == yes || get(key) == no, "its '", key, "' is '", get(key), "', not ", yes, " or ", no);
    return get(key) == yes;
  }

 private:
  const Safetensors& file_;
};

inline bool is_checkpoint(const Safetensors& file) {
  const auto tensor = file.tensors().lower_bound("optimizer.");
  return tensor != file.tensors().end() && tensor->first.starts_with("optimizer.");
}
inline bool is_object_model(const Safetensors& file) { return file.metadata().contains("object_network"); }

/// For telling somebody who gave the wrong file what it is.
inline const char* weight_file_kind(const Safetensors& file) {
  if (is_checkpoint(file)) return "a training checkpoint, which only resumes its run (RunOptions::resume)";
  if (is_object_model(file)) return "a model of object distances, for `graphdepth objects` and load_object_model";
  return file.metadata().contains(format_version_key) ? "a GraphDepth depth model" : "a plain set of tensors";
}

inline const BlockKind* block_named(const std::string& name, std::span<const BlockKind> blocks) {
  for (const BlockKind& block : blocks) {
    if (name == block.name) return &block;
  }
  fail("it has a '", name, "' block in GraphSAGE's place, which this program lacks; pass its BlockKind to describe()");
}

inline ModelDescription parse_description(const MetadataReader& file, std::span<const BlockKind> blocks) {
  constexpr double max_value = 1e9;
  ModelDescription model;
  model.config = {.encoder = encoder_named(file.get("encoder")),
                  .graph = graph_named(file.get("graph")),
                  .sage_scales = file.number<Index>("sage_scales", 0, 4),
                  .attention = file.flag("attention", "true", "false"),
                  .min_depth = file.number("min_depth", 0.0, max_value),
                  .max_depth = file.number("max_depth", 0.0, max_value),
                  .uncertainty = !file.has("uncertainty") || file.flag("uncertainty", "true", "false")};
  if (Knn* knn = std::get_if<Knn>(&model.config.graph)) {
    *knn = {file.number<Index>("knn_k", 1, op::NearestNeighbours::max_k),
            file.number("knn_feature_weight", 0.0, max_value), file.number("knn_position_weight", 0.0, max_value)};
  }
  model.lens.rule = lens_rule_named(file.get("lens"));
  model.config.camera_aware = model.lens.rule == LensRule::rays;
  model.lens.input = {file.number<Index>("input_height", 1, Lens::max_side),
                      file.number<Index>("input_width", 1, Lens::max_side)};
  if (file.has("focal") || model.config.camera_aware) model.lens.focal = file.number("focal", 1e-3, max_value);
  if (file.has("block")) {
    model.config.block = block_named(file.get("block"), blocks);
    model.config.block_input = model.lens.input;
  }
  return model;
}

}  // namespace detail

inline Metadata to_metadata(const ModelDescription& model) {
  using detail::exact_text;
  const auto& [config, lens] = model;
  model.check();
  Metadata metadata{{format_version_key, config.camera_aware ? "2" : "1"},
                    {"encoder", to_string(config.encoder)},
                    {"graph", to_string(config.graph)},
                    {"sage_scales", text(config.sage_scales)},
                    {"attention", config.attention ? "true" : "false"},
                    {"min_depth", exact_text(config.min_depth)},
                    {"max_depth", exact_text(config.max_depth)},
                    {"lens", to_string(lens.rule)},
                    {"input_height", text(lens.input.height)},
                    {"input_width", text(lens.input.width)}};
  if (!config.uncertainty) metadata["uncertainty"] = "false";
  if (config.block != nullptr) metadata["block"] = config.block->name;
  if (lens.focal) metadata["focal"] = exact_text(*lens.focal);
  if (const Knn* knn = std::get_if<Knn>(&config.graph)) {
    metadata["knn_k"] = text(knn->k);
    metadata["knn_feature_weight"] = exact_text(knn->feature_weight);
    metadata["knn_position_weight"] = exact_text(knn->position_weight);
  }
  return metadata;
}

inline bool describes_itself(const Safetensors& file) { return file.metadata().contains(format_version_key); }

/// `blocks` are those that the file may have in GraphSAGE's place.
inline ModelDescription describe(const Safetensors& file, std::span<const BlockKind> blocks = {}) {
  const detail::MetadataReader reader(file);
  const bool is_checkpoint = detail::is_checkpoint(file);
  require(!is_checkpoint && !detail::is_object_model(file), ErrorCode::invalid_file, file.name(),
          " is not a depth model but ", detail::weight_file_kind(file),
          is_checkpoint ? "; give the run's model.safetensors" : "");
  require(describes_itself(file), ErrorCode::invalid_file, file.name(),
          " does not describe a GraphDepth model. An ImageNet encoder is ",
          "for training (Recipe::encoder_weights); a PyTorch state_dict needs the metadata in docs/file-formats.md");
  check_format_version(file);
  try {
    return detail::parse_description(reader, blocks);
  } catch (const Error& error) {
    fail_in_file(error, file.name());
  }
}

}  // namespace graphdepth

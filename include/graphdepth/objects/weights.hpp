#pragma once

#include <filesystem>
#include <string>

#include "graphdepth/models/save_model.hpp"
#include "graphdepth/objects/models/model.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {

inline void save_object_model(const ObjectModel& model, const std::filesystem::path& path) {
  const auto& [network, layers, graph_layers, classes, typical_metres] = model.config();
  std::string names;
  for (const std::string& name : classes) {
    require(name.find('\n') == std::string::npos, "the class `", name, "` holds a line break");
    names += name + "\n";
  }
  save_weights(model, path,
               {{format_version_key, "1"},
                {"object_network", to_string(network)},
                {"layers", text(layers)},
                {"graph_layers", text(graph_layers)},
                {"classes", names},
                {"typical_metres", detail::exact_text(typical_metres)}});
}

inline ObjectModel load_object_model(const std::filesystem::path& path, const Device& device = cpu_device()) {
  const Safetensors file = Safetensors::open(path);
  const detail::MetadataReader metadata(file);
  require(detail::is_object_model(file), ErrorCode::invalid_file, path, " is not a model of object distances but ",
          detail::weight_file_kind(file), "; `graphdepth objects train` writes those");
  check_format_version(file);
  const auto described = [&] {
    try {
      const auto names = detail::split_words(metadata.get("classes"), "\n");
      return ObjectModel({object_network_named(metadata.get("object_network")),
                          metadata.number<Index>("layers", 1, ObjectModelConfig::max_layers),
                          metadata.number<Index>("graph_layers", 1, ObjectModelConfig::max_layers),
                          {names.begin(), names.end()},
                          metadata.number("typical_metres", 1e-9, 1e9)},
                         device);
    } catch (const Error& error) {
      fail_in_file(error, path);
    }
  };
  ObjectModel model = described();
  load_weights(model, file);
  return model;
}

}  // namespace graphdepth

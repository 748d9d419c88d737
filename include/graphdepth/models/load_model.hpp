#pragma once

#include "graphdepth/models/graphdepth.hpp"
#include "graphdepth/models/model_description.hpp"
#include "graphdepth/serialize/weights.hpp"

namespace graphdepth {

/// From timm's or torchvision's ImageNet classifier, whose last layer is left out, or from DINOv2's own file.
inline void load_encoder_weights(const AnyGraphDepth& model, const std::filesystem::path& path) {
  const std::string prefix = text(spec_of(model.config().encoder).pretrained, ".");
  std::vector<Parameter> encoder;
  for (const Parameter& tensor : model.state()) {
    if (tensor.name.starts_with(prefix)) encoder.emplace_back(tensor).name.erase(0, prefix.size());
  }
  const auto file = Safetensors::open(path);
  require(!describes_itself(file), ErrorCode::invalid_file, path, " is ", detail::weight_file_kind(file),
          ", not a pretrained encoder; to fine-tune a depth model, give it as Recipe::starting_weights");
  detail::check_zero_tail(file);
  load_tensors(encoder, file, detail::wrapper_prefix(file), spec_of(model.config().encoder).ignored_keys);
}

}  // namespace graphdepth

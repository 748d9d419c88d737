#pragma once

#include "graphdepth/models/graphdepth.hpp"

namespace graphdepth {

/// The ResNet of the same widths with fewer blocks.
inline Encoder shallower(Encoder encoder) {
  require(encoder == Encoder::resnet34 || encoder == Encoder::resnet101,
          "only resnet34 and resnet101 can start from a shallower ResNet, not ", to_string(encoder));
  return encoder == Encoder::resnet34 ? Encoder::resnet18 : Encoder::resnet50;
}

/// Makes `deep` compute what `shallow` does. Each extra block is an identity until training moves the
/// scale of its last norm from zero.
inline void deepen(const AnyGraphDepth& shallow, const AnyGraphDepth& deep) {
  GraphDepthConfig wanted = deep.config();
  wanted.encoder = shallower(wanted.encoder);
  require(shallow.config() == wanted, "deepen: wants the same model on ", to_string(wanted.encoder));
  const std::string last_norm = wanted.encoder == Encoder::resnet50 ? ".bn3." : ".bn2.";
  auto known = shallow.state().begin();
  for (const Parameter& tensor : deep.state()) {
    if (known != shallow.state().end() && known->name == tensor.name) {
      tensor.assign(known++->full_precision());
    } else if (tensor.name.ends_with(last_norm + "weight") || tensor.name.ends_with(last_norm + "bias")) {
      tensor.assign(full_like(tensor.full_precision(), 0));
    }
  }
}

}  // namespace graphdepth

#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "graphdepth/models/encoders/dinov2.hpp"
#include "graphdepth/models/encoders/resnet.hpp"

namespace graphdepth {

/// A new encoder takes a row at the end.
inline constexpr std::array encoder_specs{
    resnet_spec<ResNetLayout{{2, 2, 2, 2}, false}>("resnet18"),
    resnet_spec<ResNetLayout{{3, 4, 6, 3}, false}>("resnet34"),
    resnet_spec<ResNetLayout{{3, 4, 6, 3}, true}>("resnet50"),
    resnet_spec<ResNetLayout{{3, 4, 23, 3}, true}>("resnet101"),
    dinov2_small_spec,
};

/// A row of `encoder_specs`. `encoder_named` also gives the rows that have no enumerator.
enum class Encoder : std::uint8_t { resnet18, resnet34, resnet50, resnet101, dinov2_small };

inline const EncoderSpec& spec_of(Encoder encoder) { return encoder_specs[std::to_underlying(encoder)]; }
inline const char* to_string(Encoder encoder) { return spec_of(encoder).name; }

inline std::string encoder_names() {
  std::string names;
  for (const EncoderSpec& spec : encoder_specs) names += text(names.empty() ? "" : ", ", spec.name);
  return names;
}

inline Encoder encoder_named(std::string_view name) {
  for (const EncoderSpec& spec : encoder_specs) {
    if (name == spec.name) return static_cast<Encoder>(&spec - encoder_specs.data());
  }
  fail("there is no encoder '", name, "'; the encoders are ", encoder_names());
}

}  // namespace graphdepth

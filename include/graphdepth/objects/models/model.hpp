#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/objects/models/encoder_decoder.hpp"
#include "graphdepth/objects/models/lens_aware.hpp"
#include "graphdepth/util/strings.hpp"

namespace graphdepth {

/// Ours, then the paper's four.
enum class ObjectNetwork : std::uint8_t { lens_aware, disnet, gcn, encoder_decoder, graph_encoder_decoder };

inline constexpr std::array<const char*, 5> object_network_names = {"lens-aware", "disnet", "gcn", "encoder-decoder",
                                                                    "graph-encoder-decoder"};
inline const char* to_string(ObjectNetwork network) { return object_network_names[std::size_t(network)]; }

inline ObjectNetwork object_network_named(std::string_view name) {
  std::string known;
  for (std::size_t i = 0; i < object_network_names.size(); ++i) {
    if (name == object_network_names[i]) return ObjectNetwork(i);
    known += text(i > 0 ? ", " : "", object_network_names[i]);
  }
  fail("there is no object model '", name, "'; the models are ", known);
}

/// Classes are compared in this spelling: lower case, and COCO's person is KITTI's pedestrian.
inline std::string class_name(std::string label) {
  label = detail::lower_case(std::move(label));
  return label == "person" ? "pedestrian" : label;
}

struct ObjectModelConfig {
  static constexpr Index max_layers = 24;

  ObjectNetwork network = ObjectNetwork::lens_aware;
  Index layers = 3;
  Index graph_layers = 1;              ///< Of the graph encoder-decoder.
  std::vector<std::string> classes{};  ///< As `class_name` spells them. Training fills in this and the next.
  double typical_metres = 10;

  bool uses_images() const { return network >= ObjectNetwork::encoder_decoder; }
};

/// Metres to each detected object, in float32.
class ObjectModel : public Module {
 public:
  explicit ObjectModel(ObjectModelConfig config, const Device& device = cpu_device(), std::uint64_t seed = 0)
      : Module({.device = device, .seed = seed}), config_(std::move(config)) {
    const auto& [network, layers, graph_layers, classes, typical_metres] = config_;
    require(std::min(layers, graph_layers) > 0 && std::max(layers, graph_layers) <= ObjectModelConfig::max_layers,
            "an object model has from 1 to ", ObjectModelConfig::max_layers, " layers, not ", layers, " and ",
            graph_layers);
    require(!config_.uses_images() || layers % 3 == 0, "an encoder-decoder has a multiple of 3 layers, not ", layers);
    if (network == ObjectNetwork::lens_aware) {
      network_ = LensAwareNetwork(scope(), labels(), layers);
    } else if (network == ObjectNetwork::disnet) {
      use_paper_network(DisNet(scope(), labels(), layers));
    } else if (network == ObjectNetwork::gcn) {
      use_paper_network(ObjectGcn(scope(), labels(), layers));
    } else {
      use_paper_network(ObjectEncoderDecoder(scope(), labels(), layers,
                                             network == ObjectNetwork::encoder_decoder ? 0 : graph_layers));
    }
  }

  const ObjectModelConfig& config() const { return config_; }

  /// Other classes share one "unknown" class, which the lens-aware model is trained to guess for.
  bool knows(const std::string& label) const { return label_of(label) < labels() - 1; }

  /// For training: the outputs for all objects of the scenes, in order. The scenes are not checked, since augmentation
  /// goes beyond real lenses.
  ObjectOutput operator()(std::span<const Scene> scenes) const {
    const auto number = [&](const std::string& label) { return label_of(label); };
    return network_(ObjectBatch(scenes, labels(), number, device()));
  }

  /// One for each of the scene's objects. Any number of threads may predict at once.
  std::vector<ObjectDistance> predict(const Scene& scene) const {
    if (scene.objects.empty()) return {};
    check_scene(scene);
    const NoGradient inference;
    const auto [log_metres, log_scale] = (*this)({&scene, 1});
    const AnyTensor metres = exp(mean(log_metres, {1}, true));
    const std::vector<float> both =
        Tensor<float>(concat({metres, metres * mean(exp(log_scale), {1}, true)}, 1)).to_vector();
    std::vector<ObjectDistance> distances;
    for (std::size_t i = 0; i < both.size(); i += 2) distances.push_back({both[i], both[i + 1]});
    return distances;
  }

 private:
  Index labels() const { return std::ssize(config_.classes) + 1; }
  Index label_of(const std::string& label) const {
    return std::ranges::find(config_.classes, class_name(label)) - config_.classes.begin();
  }

  /// One of the paper's networks. They have no norms, so their hidden layers get Kaiming's initialisation, which keeps
  /// the signal of nine from vanishing; and they have no uncertainty, so all objects share one learned relative error.
  void use_paper_network(const auto& network) {
    for (const Parameter& weight : parameters()) {
      if (weight.name.ends_with("weight") && !weight.name.starts_with("out."))
        weight.assign(weight.full_precision() * std::sqrt(6.0));
    }
    const AnyTensor error = scope().constant("log_relative_error", {1, 1}, -0.1);
    network_ = [network, error, typical = std::log(config_.typical_metres)](const ObjectBatch& batch) {
      const AnyTensor log_metres = clamp(network(batch), -8, 8) + typical;
      return ObjectOutput{log_metres, broadcast_to(10 * error, log_metres.shape())};
    };
  }

  ObjectModelConfig config_;
  std::function<ObjectOutput(const ObjectBatch&)> network_;
};

}  // namespace graphdepth

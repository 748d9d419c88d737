#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/io/model_description.hpp"
#include "graphdepth/models/graphdepth.hpp"

namespace graphdepth {
namespace detail {

/// A view of a parameter's values in PyTorch's order, where filters are [outputs, inputs, rows, columns].
inline View in_file_order(const Parameter& parameter) {
  const View values = parameter.exact().view();
  return parameter.is_filter ? values.permuted({0, 3, 1, 2}) : values;
}

inline void assign_stored(const Parameter& parameter, const StoredTensor& stored) {
  const Device host = cpu_inference_device();
  const void* const bytes = stored.bytes.data();
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes) % size_of(stored.type) == 0;
  const View values =
      aligned ? View::borrow(bytes, host, stored.type, stored.shape) : uploaded(host, stored.type, stored.shape, bytes);
  parameter.assign(AnyTensor(parameter.is_filter ? values.permuted({0, 2, 3, 1}) : values));
}

/// PyTorch's DataParallel puts this before every name.
inline std::string wrapper_prefix(const Safetensors& file) {
  const auto wrapped = [](const auto& tensor) { return tensor.first.starts_with("module."); };
  return std::all_of(file.tensors().begin(), file.tensors().end(), wrapped) ? "module." : "";
}

}  // namespace detail

/// Fills `tensors` from those that `file` holds under `prefix` plus their names, or refuses and changes none. Anything
/// else under `prefix` is refused too, but for batch counters and names that go on with `ignored`.
[[gnu::noinline]] inline void load_tensors(const std::vector<Parameter>& tensors, const Safetensors& file,
                                           const std::string& prefix = "", std::string_view ignored = {}) {
  check_format_version(file);
  std::vector<const StoredTensor*> sources;
  for (const Parameter& tensor : tensors) {
    const std::string name = prefix + tensor.name;
    const Shape wanted = detail::in_file_order(tensor).shape();
    const auto found = file.tensors().find(name);
    require(found != file.tensors().end(), file.name(), " has no tensor ", name, " (wanted ", wanted,
            "); it is for another model or encoder");
    const StoredTensor& stored = found->second;
    require(stored.shape == wanted, file.name(), ": ", name, " has shape ", stored.shape, " but the model's has ",
            wanted, "; the file is for another model or encoder");
    require(is_floating(stored.type) == is_floating(tensor.value.dtype()), file.name(), ": ", name, " holds ",
            stored.type, " but the model's holds ", tensor.value.dtype());
    sources.push_back(&stored);
  }
  for (const auto& [name, stored] : file.tensors()) {
    const bool spare = !name.starts_with(prefix) || name.ends_with("num_batches_tracked") ||
                       (!ignored.empty() && name.starts_with(text(prefix, ignored)));
    require(spare || std::find(sources.begin(), sources.end(), &stored) != sources.end(), file.name(), " holds ", name,
            ", which the model has no place for; the file is for a larger model or encoder");
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) detail::assign_stored(tensors[i], *sources[i]);
}

/// From one of our weight files, or from a PyTorch `state_dict` saved as safetensors.
inline void load_weights(const Module& module, const Safetensors& file) {
  const bool ours = !module.state().empty() && file.tensors().contains(module.state().front().name);
  load_tensors(module.state(), file, ours ? "" : detail::wrapper_prefix(file));
}
inline void load_weights(const Module& module, const std::filesystem::path& path) {
  load_weights(module, Safetensors::open(path));
}

/// From timm's or torchvision's ImageNet classifier, whose last layer is left out.
inline void load_encoder_weights(const AnyGraphDepth& model, const std::filesystem::path& path) {
  constexpr std::string_view place = "encoder.";
  std::vector<Parameter> encoder;
  for (const Parameter& tensor : model.state()) {
    if (tensor.name.starts_with(place)) encoder.emplace_back(tensor).name.erase(0, place.size());
  }
  const auto file = Safetensors::open(path);
  load_tensors(encoder, file, detail::wrapper_prefix(file), "fc.");
}

}  // namespace graphdepth

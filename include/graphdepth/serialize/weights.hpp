#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/nn/module.hpp"
#include "graphdepth/serialize/format_version.hpp"

namespace graphdepth {
namespace detail {

/// A view of a parameter's values in PyTorch's order, where filters are [outputs, inputs, rows, columns].
inline View in_file_order(const Parameter& parameter) {
  const View values = parameter.full_precision().view();
  return parameter.is_conv_weight ? values.permuted({0, 3, 1, 2}) : values;
}

inline View on_host(const StoredTensor& stored) {
  const Device host = cpu_inference_device();
  const void* const bytes = stored.bytes.data();
  const bool aligned = reinterpret_cast<std::uintptr_t>(bytes) % size_of(stored.type) == 0;
  return aligned ? View::borrow(bytes, host, stored.type, stored.shape)
                 : uploaded(host, stored.type, stored.shape, bytes);
}

/// A float tensor may be stored as bytes, which stand for (byte - `byte_zero`) times the tensor with this suffix.
inline constexpr std::string_view step_suffix = ".step";
inline constexpr double byte_zero = 128;

/// `step` is null unless `stored` holds such bytes.
[[gnu::noinline]] inline void assign_stored(const Parameter& parameter, const StoredTensor& stored,
                                            const StoredTensor* step = nullptr) {
  View values = on_host(stored);
  if (step != nullptr) {
    values = copied(values, DType::float32);
    launch(op::Elementwise{.function = ElementwiseOp::affine, .a = values, .y = values, .p = 1, .q = -byte_zero});
    launch(op::Elementwise{ElementwiseOp::multiply, values, on_host(*step).broadcast(values.shape()), {}, values});
  }
  parameter.assign(AnyTensor(parameter.is_conv_weight ? values.permuted({0, 2, 3, 1}) : values));
}

inline const StoredTensor* step_of(const Safetensors& file, const std::string& name) {
  const auto found = file.tensors().find(text(name, step_suffix));
  const StoredTensor& stored = file.tensors().at(name);
  if (stored.type != DType::uint8 || found == file.tensors().end()) return nullptr;
  const StoredTensor& step = found->second;
  bool fits = step.type == DType::float32 && step.shape.rank() == stored.shape.rank();
  for (int axis = 0; fits && axis < step.shape.rank(); ++axis)
    fits = step.shape[axis] == 1 || step.shape[axis] == stored.shape[axis];
  require(fits, file.name(), ": ", found->first, " is ", step.type, " ", step.shape, ", which cannot scale ",
          stored.shape, "; the file is damaged");
  return &step;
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
  std::vector<const StoredTensor*> sources;  // each tensor's values, then its step
  for (const Parameter& tensor : tensors) {
    const std::string name = prefix + tensor.name;
    const Shape wanted = detail::in_file_order(tensor).shape();
    const auto found = file.tensors().find(name);
    require(found != file.tensors().end(), file.name(), " has no tensor ", name, " (wanted ", wanted,
            "); it is for another model or encoder");
    const StoredTensor& stored = found->second;
    require(stored.shape == wanted, file.name(), ": ", name, " has shape ", stored.shape, " but the model's has ",
            wanted, "; the file is for another model or encoder");
    const StoredTensor* const step = detail::step_of(file, name);
    require((is_floating(stored.type) || step != nullptr) == is_floating(tensor.value.dtype()), file.name(), ": ", name,
            " holds ", stored.type, " but the model's holds ", tensor.value.dtype());
    sources.push_back(&stored);
    sources.push_back(step);
  }
  for (const auto& [name, stored] : file.tensors()) {
    const bool spare = !name.starts_with(prefix) || name.ends_with("num_batches_tracked") ||
                       (!ignored.empty() && name.starts_with(text(prefix, ignored)));
    require(spare || std::find(sources.begin(), sources.end(), &stored) != sources.end(), file.name(), " holds ", name,
            ", which the model has no place for; the file is for a larger model or encoder");
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Parameter* const tensor = &tensors[i];
    const StoredTensor* const values = sources[2 * i];
    const StoredTensor* const step = sources[2 * i + 1];
    // The copy of `file` keeps a deferred weight's bytes. Its module outlives the program that loads it.
    auto load = [file, tensor, values, step] {
      detail::assign_stored(*tensor, *values, step);
      file.release_pages(*values);
    };
    Storage& storage = *tensor->value.view().storage();
    if (storage.memory) {
      load();
    } else {
      storage.load = std::move(load);
    }
  }
}

/// From one of our weight files, or from a PyTorch `state_dict` saved as safetensors.
inline void load_weights(const Module& module, const Safetensors& file) {
  const bool ours = !module.state().empty() && file.tensors().contains(module.state().front().name);
  load_tensors(module.state(), file, ours ? "" : detail::wrapper_prefix(file));
}
inline void load_weights(const Module& module, const std::filesystem::path& path) {
  load_weights(module, Safetensors::open(path));
}

}  // namespace graphdepth

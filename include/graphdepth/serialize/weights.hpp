#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/nn/module.hpp"
#include "graphdepth/serialize/damage.hpp"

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

/// A float tensor may be stored as bytes, which stand for (byte - `zero_point`) times the tensor with this suffix.
inline constexpr std::string_view scale_suffix = ".step";
inline constexpr double zero_point = 128;

/// `scale` is null unless `stored` holds such bytes.
[[gnu::noinline]] inline void assign_stored(const Parameter& parameter, const StoredTensor& stored,
                                            const StoredTensor* scale = nullptr) {
  View values = on_host(stored);
  if (scale != nullptr) {
    values = copied(values, DType::float32);
    launch(op::Elementwise{.function = ElementwiseOp::affine, .a = values, .y = values, .p = 1, .q = -zero_point});
    launch(op::Elementwise{ElementwiseOp::multiply, values, on_host(*scale).broadcast(values.shape()), {}, values});
  }
  parameter.assign(AnyTensor(parameter.is_conv_weight ? values.permuted({0, 2, 3, 1}) : values));
}

inline const StoredTensor* scale_of(const Safetensors& file, const std::string& name) {
  const auto found = file.tensors().find(text(name, scale_suffix));
  const StoredTensor& stored = file.tensors().at(name);
  if (stored.type != DType::uint8 || found == file.tensors().end()) return nullptr;
  const StoredTensor& scale = found->second;
  bool fits = scale.type == DType::float32 && scale.shape.rank() == stored.shape.rank();
  for (int axis = 0; fits && axis < scale.shape.rank(); ++axis)
    fits = scale.shape[axis] == 1 || scale.shape[axis] == stored.shape[axis];
  require(fits, ErrorCode::invalid_file, file.name(), ": ", found->first, " is ", scale.type, " ", scale.shape,
          ", which cannot scale ", stored.shape, "; the file is damaged");
  return &scale;
}

/// PyTorch's DataParallel puts this before every name.
inline std::string wrapper_prefix(const Safetensors& file) {
  const auto wrapped = [](const auto& tensor) { return tensor.first.starts_with("module."); };
  return !file.tensors().empty() && std::all_of(file.tensors().begin(), file.tensors().end(), wrapped) ? "module." : "";
}

}  // namespace detail

/// Fills `tensors` from those that `file` holds under `prefix` plus their names, or refuses and changes none. Anything
/// else under `prefix` is refused too, but for batch counters and names that go on with `ignored`.
[[gnu::noinline]] inline void load_tensors(const std::vector<Parameter>& tensors, const Safetensors& file,
                                           const std::string& prefix = "", std::string_view ignored = {}) {
  check_format_version(file);
  constexpr ErrorCode invalid = ErrorCode::invalid_file;
  const auto is_spare = [&](const std::string& name) {
    return !name.starts_with(prefix) || name.ends_with("num_batches_tracked") ||
           (!ignored.empty() && name.starts_with(text(prefix, ignored)));
  };
  for (const auto& [name, type] : file.unsupported_tensors()) {
    require(is_spare(name), invalid, file.name(), ": ", name, " has the type ", type,
            "; leave it out, or save it as F32, F64, F16, BF16, I32, I64, U8 or BOOL");
  }
  std::vector<const StoredTensor*> sources;  // each tensor's values, then its scale
  for (const Parameter& tensor : tensors) {
    const std::string name = prefix + tensor.name;
    const Shape wanted = detail::in_file_order(tensor).shape();
    const auto found = file.tensors().find(name);
    if (found == file.tensors().end() && tensor.fallback.defined()) {
      sources.insert(sources.end(), 2, nullptr);
      continue;
    }
    require(found != file.tensors().end(), invalid, file.name(), " has no tensor ", name, " (wanted ", wanted,
            "); it is for another model or encoder");
    const StoredTensor& stored = found->second;
    require(stored.shape == wanted, invalid, file.name(), ": ", name, " has shape ", stored.shape,
            " but the model's has ", wanted, "; the file is for another model or encoder");
    const StoredTensor* const scale = detail::scale_of(file, name);
    require((is_floating(stored.type) || scale != nullptr) == is_floating(tensor.value.dtype()), invalid, file.name(),
            ": ", name, " holds ", stored.type, " but the model's holds ", tensor.value.dtype());
    detail::check_values(file, name, stored, scale);
    sources.push_back(&stored);
    sources.push_back(scale);
  }
  for (const auto& [name, stored] : file.tensors()) {
    require(is_spare(name) || std::find(sources.begin(), sources.end(), &stored) != sources.end(), invalid, file.name(),
            " holds ", name, ", which the model has no place for; the file is for a larger model or encoder");
  }
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    const Parameter* const tensor = &tensors[i];
    const StoredTensor* const values = sources[2 * i];
    const StoredTensor* const scale = sources[2 * i + 1];
    if (values == nullptr) {
      tensor->assign(tensor->fallback);
      continue;
    }
    // The copy of `file` keeps a deferred weight's bytes. Its module outlives the program that loads it.
    auto load = [file, tensor, values, scale] {
      detail::assign_stored(*tensor, *values, scale);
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
  detail::check_zero_tail(file);
  const bool unwrapped = !module.state().empty() && file.tensors().contains(module.state().front().name);
  load_tensors(module.state(), file, unwrapped ? "" : detail::wrapper_prefix(file));
}
inline void load_weights(const Module& module, const std::filesystem::path& path) {
  load_weights(module, Safetensors::open(path));
}

}  // namespace graphdepth

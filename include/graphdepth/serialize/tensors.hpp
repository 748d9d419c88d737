#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/serialize/weights_writer.hpp"

namespace graphdepth {

/// The tensors of a file, by name.
class TensorMap : public std::map<std::string, AnyTensor> {
 public:
  using map::map;

  /// Its error lists the names that there are.
  const AnyTensor& at(const std::string& name) const {
    if (const auto found = find(name); found != end()) return found->second;
    constexpr int max_listed = 20;
    std::string names;
    for (int listed = 0; const auto& [other, tensor] : *this) {
      names += text(listed > 0 ? ", " : "", listed < max_listed ? other : "...");
      if (listed++ == max_listed) break;
    }
    fail("there is no tensor named '", name, "' among [", names, "]");
  }
};

/// Every tensor of a safetensors file, with its stored type and shape.
inline TensorMap load_tensors(const std::filesystem::path& path, const Device& device = cpu_device()) {
  const Safetensors file = Safetensors::open(path);
  for (const auto& [name, type] : file.unsupported_tensors()) {
    fail(ErrorCode::invalid_file, file.name(), ": ", name, " has the type ", type,
         "; save it as F32, F64, F16, BF16, I32, I64, U8 or BOOL");
  }
  TensorMap tensors;
  for (const auto& [name, stored] : file.tensors()) {
    const bool is_bool = stored.type == DType::boolean;  // a file's bytes may be other than 0 and 1
    const View values =
        detail::uploaded(device, is_bool ? DType::uint8 : stored.type, stored.shape, stored.bytes.data());
    tensors.emplace(name, detail::as_type(values, stored.type));
    file.release_pages(stored);
  }
  return tensors;
}

/// For `load_tensors`, or `safetensors.torch.load_file`.
inline void save_tensors(const std::map<std::string, AnyTensor>& tensors, const std::filesystem::path& path,
                         const Metadata& metadata = {}) {
  TensorWriter writer;
  for (const auto& [name, tensor] : tensors) writer.add(name, tensor.view());
  writer.write(path, metadata);
}

}  // namespace graphdepth

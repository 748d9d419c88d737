#pragma once

// Tensors to and from the Python side, as safetensors files.

#include <filesystem>
#include <graphdepth/models/save_model.hpp>
#include <string>
#include <vector>

namespace graphdepth::exchange {

inline AnyTensor read(const std::filesystem::path& path, const std::string& name) {
  const Safetensors file = Safetensors::open(path);
  const Parameter tensor{name, Tensor<float>::empty(file.tensors().at(name).shape)};
  detail::assign_stored(tensor, file.tensors().at(name));
  return tensor.value;
}

inline void write(const std::filesystem::path& path, const std::vector<Parameter>& tensors) {
  TensorWriter writer;
  writer.add(tensors);
  writer.write(path);
}

}  // namespace graphdepth::exchange

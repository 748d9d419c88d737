#pragma once

#include <limits>
#include <map>
#include <string>
#include <vector>

#include "graphdepth/serialize/safetensors_writer.hpp"
#include "graphdepth/serialize/weights.hpp"
#include "graphdepth/tensor/elementwise.hpp"
#include "graphdepth/tensor/reductions.hpp"

namespace graphdepth {

enum class WeightStorage : std::uint8_t {
  exact,
  bytes,  ///< Large matrices take 8 bits a weight, with a scale for each output. PyTorch cannot load these as they are.
};

/// Gathers tensors for one safetensors file, with PyTorch's shapes; `load_tensors` reads them.
class TensorWriter {
 public:
  explicit TensorWriter(WeightStorage storage = WeightStorage::exact) : storage_(storage) {}

  void add(const std::vector<Parameter>& tensors, const std::string& prefix = "") {
    constexpr std::string_view statistic = "running_mean";
    for (const Parameter& tensor : tensors) {
      const std::string name = prefix + tensor.name;
      const View values = detail::in_file_order(tensor);
      const bool large = values.rank() > 1 && values.size() >= 4096 && is_floating(values.dtype());
      if (storage_ == WeightStorage::bytes && large) {
        add_quantized(name, AnyTensor(values));
      } else {
        add(name, values);
      }
      // PyTorch's batch norms hold a counter, which is unused while they have a momentum.
      if (!name.ends_with(statistic)) continue;
      add(name.substr(0, name.size() - statistic.size()) + "num_batches_tracked",
          detail::filled(cpu_inference_device(), DType::int64, {}, 0));
    }
  }

  void add(const std::string& name, const View& values) {
    const View& host = held_.emplace_back(AnyTensor::moved(detail::contiguous(values), cpu_inference_device()));
    const std::span<const std::byte> bytes(host.data<std::byte>(), host.bytes());
    require(stored_.try_emplace(name, StoredTensor{host.dtype(), host.shape(), bytes}).second, "two tensors are named ",
            name);
  }

  void write(const std::filesystem::path& path, const Metadata& metadata = {}) const {
    write_safetensors(path, stored_, metadata);
  }

 private:
  void add_quantized(const std::string& name, const AnyTensor& values) {
    int outputs = 0;
    while (values.dim(outputs) == 1) ++outputs;
    Shape inputs{};
    for (int axis = 0; axis < values.rank(); ++axis) {
      if (axis != outputs) inputs.push_back(axis);
    }
    const AnyTensor floats = cast(values, DType::float32);
    const AnyTensor scale = max(abs(floats), inputs, true) / 127 + std::numeric_limits<float>::min();
    require(Tensor<float>(min(is_finite(scale))).item() == 1, name, " is not finite, so it cannot be stored in 8 bits");
    add(name, cast(floats / scale + (detail::zero_point + 0.5), DType::uint8).view());
    add(text(name, detail::scale_suffix), scale.view());
  }

  WeightStorage storage_;
  std::vector<View> held_;
  std::map<std::string, StoredTensor> stored_;
};

/// Any module's weights and statistics, for `load_weights` or PyTorch's `load_state_dict`.
inline void save_weights(const Module& module, const std::filesystem::path& path, const Metadata& metadata = {}) {
  TensorWriter writer;
  writer.add(module.state());
  writer.write(path, metadata);
}

}  // namespace graphdepth

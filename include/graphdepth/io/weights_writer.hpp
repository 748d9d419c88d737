#pragma once

#include <map>
#include <string>
#include <vector>

#include "graphdepth/io/safetensors_writer.hpp"
#include "graphdepth/io/weights.hpp"

namespace graphdepth {

/// Gathers tensors for one safetensors file, at full precision and with PyTorch's shapes; `load_tensors` reads them.
class TensorWriter {
 public:
  void add(const std::vector<Parameter>& tensors, const std::string& prefix = "") {
    constexpr std::string_view statistic = "running_mean";
    for (const Parameter& tensor : tensors) {
      const std::string name = prefix + tensor.name;
      add(name, detail::in_file_order(tensor));
      // PyTorch's batch norms hold a counter, which none with a momentum reads.
      if (!name.ends_with(statistic)) continue;
      add(name.substr(0, name.size() - statistic.size()) + "num_batches_tracked",
          detail::filled(cpu_inference_device(), DType::int64, {}, 0));
    }
  }

  void write(const std::filesystem::path& path, const Metadata& metadata = {}) const {
    write_safetensors(path, stored_, metadata);
  }

 private:
  void add(const std::string& name, const View& values) {
    const View& host = held_.emplace_back(AnyTensor::moved(detail::packed(values), cpu_inference_device()));
    const std::span<const std::byte> bytes(host.data<std::byte>(), host.bytes());
    require(stored_.try_emplace(name, StoredTensor{host.dtype(), host.shape(), bytes}).second, "two tensors are named ",
            name);
  }

  std::vector<View> held_;
  std::map<std::string, StoredTensor> stored_;
};

/// Any module's weights and statistics, for `load_weights` or PyTorch's `load_state_dict`.
inline void save_weights(const Module& module, const std::filesystem::path& path, const Metadata& metadata = {}) {
  TensorWriter writer;
  writer.add(module.state());
  writer.write(path, metadata);
}

/// A file that describes itself, so that `Predictor::load` needs nothing else.
inline void save_model(const AnyGraphDepth& model, const Lens& lens, const std::filesystem::path& path) {
  save_weights(model, path, to_metadata({model.config(), lens}));
}

}  // namespace graphdepth

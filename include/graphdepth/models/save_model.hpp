#pragma once

#include "graphdepth/models/load_model.hpp"
#include "graphdepth/serialize/weights_writer.hpp"

namespace graphdepth {

/// A file that describes itself, so that `Predictor::load` needs nothing else.
inline void save_model(const AnyGraphDepth& model, const Lens& lens, const std::filesystem::path& path,
                       WeightStorage storage = WeightStorage::exact) {
  TensorWriter writer(storage);
  writer.add(model.state());
  writer.write(path, to_metadata({model.config(), lens}));
}

}  // namespace graphdepth

#pragma once

#include <nlohmann/json.hpp>
#include <vector>

#include "graphdepth/serialize/safetensors_writer.hpp"
#include "graphdepth/util/bytes.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth {

GRAPHDEPTH_COMPILED void write_safetensors(const std::filesystem::path& path,
                                           const std::map<std::string, StoredTensor>& tensors,
                                           const Metadata& metadata) {
  nlohmann::json header = nlohmann::json::object();
  std::vector<std::string_view> blocks;
  Index end = 0;
  std::uint64_t checksum = 0;
  // With the widest types first, every tensor is aligned for its type.
  for (const Index element_size : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (size_of(tensor.type) != element_size) continue;
      const Index size = std::ssize(tensor.bytes);
      require(name != "__metadata__", "cannot write ", path, ": no tensor may be named ", name);
      require(size == tensor.shape.elements() * element_size, "cannot write ", path, ": tensor ", name, " has ", size,
              " bytes, which is not ", tensor.shape, " of ", tensor.type);
      header[name] = {{"dtype", Safetensors::type_names[static_cast<int>(tensor.type)]},
                      {"shape", std::vector<Index>(tensor.shape.begin(), tensor.shape.end())},
                      {"data_offsets", {end, end + size}}};
      blocks.push_back(as_chars(tensor.bytes));
      end += size;
      checksum += detail::tensor_checksum(name, tensor);
    }
  }
  header["__metadata__"] = metadata;
  header["__metadata__"][Safetensors::checksum_key] = text(checksum);
  std::string json = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  json.resize(round_up(std::ssize(json), 8), ' ');
  require(json.size() <= Safetensors::max_header_bytes, "cannot write ", path, ": its header needs ", json.size(),
          " bytes, and the limit is ", Safetensors::max_header_bytes);

  AtomicFile file(path);
  file.write(detail::encode_unsigned(json.size(), 8, std::endian::little));
  file.write(json);
  for (const std::string_view block : blocks) file.write(block);
  file.commit();
}

}  // namespace graphdepth

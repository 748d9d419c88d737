#pragma once

#include <algorithm>
#include <string>

#include "graphdepth/serialize/format_version.hpp"
#include "graphdepth/util/bytes.hpp"

/// Checks of weights' values, which also serve files that have no checksum.
namespace graphdepth::detail {

/// Quantization writes bytes from 1 to 255.
[[gnu::noinline]] inline void check_values(const Safetensors& file, const std::string& name, const StoredTensor& tensor,
                                           const StoredTensor* scale) {
  require(all_finite(scale != nullptr ? *scale : tensor), ErrorCode::invalid_file, file.name(), ": ", name,
          " holds NaN or infinity; the file is damaged, or its training diverged");
  require(scale == nullptr || !as_chars(tensor.bytes).contains('\0'), ErrorCode::invalid_file, file.name(),
          " is damaged: part of ", name, " is zeros; download or copy it again");
  file.release_pages(tensor);
}

/// An interrupted download or a power cut can leave a file of full length that ends in zeros. None of our own models
/// ends in zero weights. Another may end in pruned rows, or in a layer or two that start at zero.
[[gnu::noinline]] inline void check_zero_tail(const Safetensors& file) {
  const std::span<const std::byte> zeros = file.unverified_zero_tail();
  const bool is_ours = file.metadata().contains(format_version_key);
  int zeroed_tensors = 0;
  for (const auto& [name, tensor] : file.tensors()) {
    const Index size = std::ssize(tensor.bytes);
    const Index zeroed = zeros.empty() ? 0 : std::min<Index>(tensor.bytes.data() + size - zeros.data(), size);
    if (zeroed < 64 || !name.ends_with("weight")) continue;
    const Index row = tensor.shape.rank() > 1 ? size / tensor.shape[0] : size;
    const bool may_be_meant = !is_ours && ++zeroed_tensors <= 2 && (zeroed < 1024 || zeroed % row == 0);
    require(may_be_meant, ErrorCode::invalid_file, file.name(), " is damaged: its last ", zeros.size(),
            " bytes are zeros, which cover ", name, "; download or copy it again");
  }
}

}  // namespace graphdepth::detail

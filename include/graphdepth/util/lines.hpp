#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "graphdepth/core/function_ref.hpp"
#include "graphdepth/util/file.hpp"

namespace graphdepth::detail {

/// Calls `read(line, its number)` for each line of a UTF-8 file, and puts the file and the line before any error.
inline void for_each_line(const std::filesystem::path& path, FunctionRef<void(std::string_view, Index)> read) {
  const std::string contents = read_file(path);
  require(contents.find('\0') == std::string::npos, ErrorCode::invalid_file, path,
          " is not UTF-8 text; save it as UTF-8");
  std::string_view rest = contents;
  if (rest.starts_with("\xef\xbb\xbf")) rest.remove_prefix(3);
  for (Index number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
    rest.remove_prefix(line.size());
    if (!rest.empty()) rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
    try {
      read(line, number);
    } catch (const Error& error) {
      fail_in_file(error, path, ", line ", number);
    }
  }
}

}  // namespace graphdepth::detail

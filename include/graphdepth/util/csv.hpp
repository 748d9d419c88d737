#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/util/strings.hpp"

namespace graphdepth::detail {

/// A spreadsheet saves an empty row as its separators.
inline bool is_blank_row(std::string_view line) { return line.find_first_not_of(" \t;,\"") == std::string_view::npos; }

/// A semicolon or a tab comes before a comma, which may then be a decimal mark.
inline char separator_of(std::string_view line) {
  return line.contains(';') ? ';' : line.contains('\t') ? '\t' : line.contains(',') ? ',' : ' ';
}

/// The trimmed fields of one line. As in RFC 4180, a quote is special only at a field's start, so `27" monitor` is
/// plain text, and within quotes "" is a quote. Only spaces merge, so other separators can leave a field empty.
inline std::vector<std::string> split_csv_row(std::string_view line, char separator, bool* ends_in_quotes = nullptr) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '"' && quoted && line.substr(i + 1).starts_with('"')) {
      fields.back() += line[i++];
    } else if (line[i] == '"' && (quoted || trimmed(fields.back()).empty())) {
      quoted = !quoted;
    } else if (line[i] != separator || quoted) {
      fields.back() += line[i];
    } else if (separator != ' ' || !fields.back().empty()) {
      fields.emplace_back();
    }
  }
  for (std::string& field : fields) field = std::string(trimmed(field));
  if (ends_in_quotes != nullptr) *ends_in_quotes = quoted;
  return fields;
}

}  // namespace graphdepth::detail

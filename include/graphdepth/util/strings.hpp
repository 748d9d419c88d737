#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graphdepth/core/scalar.hpp"

namespace graphdepth::detail {

inline constexpr std::string_view white_space = " \t\r\n";

inline std::string_view trimmed(std::string_view words) {
  words.remove_prefix(std::min(words.find_first_not_of(white_space), words.size()));
  return words.substr(0, words.find_last_not_of(white_space) + 1);
}

/// Changes ASCII letters only, whatever the host's locale.
inline std::string lower_case(std::string words) {
  for (char& letter : words) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return words;
}

/// Removes the next run of anything but `separators` from the front of `rest`, and returns it.
inline std::string_view take_word(std::string_view& rest, std::string_view separators = white_space) {
  rest.remove_prefix(std::min(rest.find_first_not_of(separators), rest.size()));
  const std::string_view token = rest.substr(0, rest.find_first_of(separators));
  rest.remove_prefix(token.size());
  return token;
}

inline std::vector<std::string_view> split_words(std::string_view rest, std::string_view separators) {
  std::vector<std::string_view> words;
  for (auto token = take_word(rest, separators); !token.empty(); token = take_word(rest, separators))
    words.push_back(token);
  return words;
}

inline bool is_one_of(std::string_view token, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), token) != choices.end();
}

/// The finite number that the whole word spells, whatever the host's locale.
template <class Number>
std::optional<Number> parse_number(std::string_view token) {
  Number value{};
  const auto [end, error] = std::from_chars(token.data(), token.data() + token.size(), value);
  const bool parsed = error == std::errc{} && end == token.data() + token.size() && is_finite(double(value));
  return parsed ? std::optional(value) : std::nullopt;
}

inline std::string formatted(double value, std::chars_format format, int precision) {
  std::array<char, 400> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, format, precision).ptr};
}

}  // namespace graphdepth::detail

namespace graphdepth {

/// Numbers for people, whatever the host's locale.
inline std::string decimal(double value, int places) {
  return detail::formatted(value, std::chars_format::fixed, places);
}
inline std::string significant(double value, int digits) {
  return detail::formatted(value, std::chars_format::general, digits);
}

/// "1 step" or "2 steps".
inline std::string counted(Index count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace graphdepth

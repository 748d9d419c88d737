#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "graphdepth/objects/readers/fields.hpp"

namespace graphdepth::detail {

/// How a table writes numbers. Where commas do not separate fields, `1.260` is 1260 in some countries and 1.26 in
/// others, so the table's other numbers must show which mark is the decimal one.
class DecimalStyle {
 public:
  explicit DecimalStyle(char separator) : comma_separated_(separator == ',') {}

  void observe(std::string_view field) {
    const std::size_t mark = field.find_last_of(".,");
    if (mark == std::string_view::npos || may_be_thousands(field)) return;
    (field[mark] == '.' ? has_decimal_points_ : has_decimal_commas_) = true;
  }

  double parse(std::string_view field, std::string_view heading) const {
    if (field.ends_with('%')) return parse(trimmed(field.substr(0, field.size() - 1)), heading) / 100;
    const std::size_t mark = field.find_last_of(".,");
    if (mark == std::string_view::npos) return number_in(field, heading);
    char decimal_mark = field[mark];
    const bool is_plain_point = comma_separated_ && decimal_mark == '.' && !has_decimal_commas_;
    if (may_be_thousands(field) && !is_plain_point) {
      require(has_decimal_points_ != has_decimal_commas_, "the ", heading, " is `", field, "`, whose `", field[mark],
              "` may mark thousands or decimals; write it with no thousands mark, or with another number of decimals");
      decimal_mark = has_decimal_points_ ? '.' : ',';
    }
    std::string digits(field);
    const std::size_t thousands = digits.find(decimal_mark == '.' ? ',' : '.');
    if (thousands != std::string::npos && may_be_thousands(field.substr(0, field.find(decimal_mark))))
      digits.erase(thousands, 1);
    std::ranges::replace(digits, decimal_mark, '.');
    return number_in(parse_number<double>(digits.substr(digits.starts_with('+') ? 1 : 0)) ? digits : field, heading);
  }

 private:
  /// One or two digits, a mark and three digits. No pixel or distance reaches 100,000, so `343.125` has decimals.
  static bool may_be_thousands(std::string_view field) {
    if (field.starts_with('-') || field.starts_with('+')) field.remove_prefix(1);
    const std::size_t mark = field.find_first_not_of("0123456789");
    return (mark == 1 || mark == 2) && field[0] != '0' && (field[mark] == '.' || field[mark] == ',') &&
           field.size() == mark + 4 && field.find_first_not_of("0123456789", mark + 1) == std::string_view::npos;
  }

  bool comma_separated_;
  bool has_decimal_points_ = false, has_decimal_commas_ = false;
};

}  // namespace graphdepth::detail

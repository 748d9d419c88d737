#pragma once

#include <array>
#include <cstdio>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace graphdepth {

/// What the library throws. The message names the operation or file, what it got and what it wanted.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class OutOfMemory : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// A borrowed value that can print itself, so that a check costs its caller a few stores and no formatting code.
class TextPart {
 public:
  explicit TextPart(const char* literal)
      : value_(literal), print_([](const void* value) { return std::string(static_cast<const char*>(value)); }) {}
  template <class T>
  explicit TextPart(const T& value) : value_(&value), print_(&print<T>) {}

  std::string str() const { return print_(value_); }

 private:
  template <class T>
  static std::string print(const void* address) {
    const T& value = *static_cast<const T*>(address);
    if constexpr (std::is_convertible_v<const T&, std::string_view>) {
      return std::string(std::string_view(value));
    } else if constexpr (std::is_same_v<T, char>) {
      return std::string(1, value);
    } else if constexpr (std::is_floating_point_v<T>) {
      std::array<char, 32> digits{};
      std::snprintf(digits.data(), digits.size(), "%g", static_cast<double>(value));
      return digits.data();
    } else if constexpr (requires { value.string(); }) {
      return value.string();
    } else {
      using std::to_string;
      return std::string(to_string(value));
    }
  }

  const void* value_;
  std::string (*print_)(const void*);
};

[[gnu::noinline]] inline std::string join(std::initializer_list<TextPart> parts) {
  std::string joined;
  for (const TextPart& part : parts) joined += part.str();
  return joined;
}

[[noreturn, gnu::noinline, gnu::cold]] inline void raise(std::initializer_list<TextPart> parts) {
  throw Error(join(parts));
}

}  // namespace detail

/// Joins strings, numbers, paths and anything with a `to_string`.
template <class... Parts>
std::string text(const Parts&... parts) {
  return detail::join({detail::TextPart(parts)...});
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... message) {
  detail::raise({detail::TextPart(message)...});
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) detail::raise({detail::TextPart(message)...});
}

}  // namespace graphdepth

#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

namespace graphdepth {

enum class ErrorCode : std::uint8_t {
  invalid_argument,  ///< A shape, a value or a combination of options that the call cannot take.
  io,                ///< A file or folder cannot be opened, read or written.
  invalid_file,      ///< A file's contents are damaged, ambiguous or of another kind.
  already_exists,    ///< Going on would replace or share somebody else's files.
  out_of_memory,
  device,      ///< A GPU, one of its libraries or another rank is missing or has failed.
  not_finite,  ///< Training has diverged.
};

/// What the library throws. The message names the operation or file, what it got and what it wanted. It names an option
/// as C++ does, such as DataOptions::focal.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}
  ErrorCode code() const { return code_; }

 private:
  ErrorCode code_;
};

class OutOfMemory : public Error {
 public:
  explicit OutOfMemory(const std::string& message) : Error(ErrorCode::out_of_memory, message) {}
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
      const auto number = static_cast<double>(value);
      return {digits.data(),
              std::to_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::general, 6).ptr};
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
  throw Error(ErrorCode::invalid_argument, join(parts));
}

[[noreturn, gnu::noinline, gnu::cold]] inline void raise(ErrorCode code, std::initializer_list<TextPart> parts) {
  if (code == ErrorCode::out_of_memory) throw OutOfMemory(join(parts));
  throw Error(code, join(parts));
}

}  // namespace detail

/// Joins strings, numbers, paths and anything with a `to_string`. Numbers print the same in every locale.
template <class... Parts>
std::string text(const Parts&... parts) {
  return detail::join({detail::TextPart(parts)...});
}

/// `fail` and `require` throw `ErrorCode::invalid_argument` unless a code comes before the message.
template <class... Parts>
[[noreturn]] void fail(const Parts&... message) {
  detail::raise({detail::TextPart(message)...});
}

template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) detail::raise({detail::TextPart(message)...});
}

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... message) {
  detail::raise(code, {detail::TextPart(message)...});
}

template <class... Parts>
void require(bool condition, ErrorCode code, const Parts&... message) {
  if (!condition) detail::raise(code, {detail::TextPart(message)...});
}

/// Throws `error` again after `context`, which names a file. A value that was refused there is that file's fault.
template <class... Parts>
[[noreturn]] void fail_in_file(const Error& error, const Parts&... context) {
  fail(error.code() == ErrorCode::invalid_argument ? ErrorCode::invalid_file : error.code(), context..., ": ",
       error.what());
}

}  // namespace graphdepth

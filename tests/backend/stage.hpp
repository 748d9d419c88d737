#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "backend/array.hpp"
#include "graphdepth/ops/backend.hpp"

namespace graphdepth::testing {

/// The operands of one run on one device. Each lies between guard bytes that read as NaN, and so do its gaps and a
/// fresh output. The arrays must outlive the stage.
class Stage {
 public:
  using Strides = std::optional<Shape>;
  using Bytes = std::vector<std::byte>;

  /// With `odd_offsets`, operands are aligned to nothing larger than their element.
  Stage(const Device& device, bool odd_offsets) : device_(device), odd_offsets_(odd_offsets) {}

  const Device& device() const { return device_; }

  View in(const Array& given, const Strides& strides = {}) { return place("an input", &given, nullptr, strides); }
  View out(const char* name, const Array& expected, const Strides& strides = {}) {
    return place(name, nullptr, &expected, strides);
  }
  View in_out(const char* name, const Array& given, const Array& expected, const Strides& strides = {}) {
    return place(name, &given, &expected, strides);
  }

  template <class Call>
  void run(const Call& call) const {
    run_on(device_, call);
  }

  /// What each operand's storage holds now.
  std::vector<Bytes> download() const;
  /// The first wrong result, changed input or changed guard in `contents`; empty if there is none.
  std::string first_fault(const std::vector<Bytes>& contents) const;

 private:
  struct Operand {
    const char* name;
    const Array* expected;
    View view;
    std::vector<Index> offsets;
    Bytes before;
  };

  View place(const char* name, const Array* given, const Array* expected, const Strides& strides);
  static std::string first_fault(const Operand& operand, const Bytes& after);

  Device device_;
  bool odd_offsets_;
  std::vector<Operand> operands_;
};

}  // namespace graphdepth::testing

#include "backend/stage.hpp"

#include <algorithm>
#include <cstring>

namespace graphdepth::testing {
namespace {

constexpr std::byte guard{0xff};

void store(DType type, double value, std::byte* address) {
  with_element_type(type, [&]<class T>(T element) {
    element = T(static_cast<std::conditional_t<std::is_class_v<T>, float, double>>(value));
    std::memcpy(address, &element, sizeof element);
  });
}

double load(DType type, const std::byte* address) {
  return with_element_type(type, [&](auto element) {
    std::memcpy(&element, address, sizeof element);
    return static_cast<double>(element);
  });
}

/// Eight deviations of the arithmetic's error, one step of the stored type, and room to flush subnormal numbers.
double tolerance(DType type, const Rounded& expected) {
  if (expected.variance == 0) return 0;
  // An infinity on the way to a finite result leaves no estimate, so such a result gets that of a single step.
  const double deviation = std::isfinite(expected.variance) ? std::sqrt(expected.variance) : std::abs(expected.value);
  const double underflow = type == DType::float16 ? 0x1p-24 : type == DType::float64 ? 0x1p-1022 : 0x1p-126;
  return 8 * roundoff(acc_type(type)) * deviation + 2 * roundoff(type) * std::abs(expected.value) + underflow;
}

bool agrees(DType type, double actual, const Rounded& expected) {
  if (!expected.is_specified()) return true;
  if (std::isfinite(expected.value) && std::abs(actual - expected.value) <= tolerance(type, expected)) return true;
  const double stored = round_to(type, expected.value);
  return actual == stored || (std::isnan(actual) && std::isnan(stored));
}

}  // namespace

View Stage::place(const char* name, const Array* given, const Array* expected, const Strides& strides) {
  const Array& array = given != nullptr ? *given : *expected;
  const Shape steps = strides.value_or(array.shape.packed_strides());
  std::vector<Index> offsets = element_offsets(array.shape, steps);
  const Index element = size_of(array.type);
  const Index margin = Memory::alignment / element;
  const Index first = margin + (odd_offsets_ ? 2 * (std::ssize(operands_) % 4) + 1 : 0);
  const Index total = first + (offsets.empty() ? 0 : offsets.back() + 1) + margin;

  Bytes before(total * element, guard);
  for (Index i = 0; i < array.size(); ++i) {
    offsets[i] = (first + offsets[i]) * element;
    if (given != nullptr) store(array.type, array[i].value, &before[offsets[i]]);
  }
  const View whole = View::allocate(device_, array.type, {total});
  device_.memory().upload(whole.data(), before.data(), whole.bytes());
  operands_.push_back({name, expected, whole, std::move(offsets), std::move(before)});
  return whole.restrided(array.shape, steps, first);
}

std::vector<Stage::Bytes> Stage::download() const {
  std::vector<Bytes> contents;
  for (const Operand& operand : operands_) {
    Bytes& bytes = contents.emplace_back(operand.before.size());
    device_.memory().download(bytes.data(), operand.view.data(), operand.view.bytes());
  }
  return contents;
}

std::string Stage::first_fault(const Operand& operand, const Bytes& after) {
  if (operand.expected == nullptr) return after == operand.before ? "" : "an input or its guard bytes changed";
  const Array& expected = *operand.expected;
  Bytes allowed = operand.before;
  for (Index i = 0; i < expected.size(); ++i) {
    const Index offset = operand.offsets[i];
    const double actual = load(expected.type, &after[offset]);
    if (!agrees(expected.type, actual, expected[i])) {
      return text(operand.name, " ", expected.shape, ": element ", i, " is ", actual, ", not ", expected[i].value,
                  "; off by ", actual - expected[i].value, " where ", tolerance(expected.type, expected[i]),
                  " is allowed");
    }
    std::copy_n(&after[offset], size_of(expected.type), &allowed[offset]);
  }
  return after == allowed ? "" : text("bytes outside ", operand.name, " changed");
}

std::string Stage::first_fault(const std::vector<Bytes>& contents) const {
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (std::string fault = first_fault(operands_[i], contents[i]); !fault.empty()) return fault;
  }
  return {};
}

}  // namespace graphdepth::testing

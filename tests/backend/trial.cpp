#include "backend/trial.hpp"

#include <algorithm>

namespace graphdepth::testing {
namespace {

std::string first_fault(const Device& device, const std::function<void(Stage&)>& calls) {
  for (const bool odd_offsets : {false, true}) {
    Stage stage(device, odd_offsets);
    calls(stage);
    const std::vector<Stage::Bytes> contents = stage.download();
    const std::string fault = stage.first_fault(contents);
    if (!fault.empty()) return odd_offsets ? "at odd offsets, " + fault : fault;
    if (odd_offsets) break;
    Stage again(device, odd_offsets);
    calls(again);
    if (again.download() != contents) return "a second run gave other bits";
  }
  return {};
}

}  // namespace

Array Trial::uniform(DType element, const Shape& shape, double low, double high) {
  Array array(element, shape);
  for (Rounded& number : array.values) number = round_to(element, random.uniform(low, high));
  return array;
}

Array Trial::among(const Shape& shape, const std::vector<double>& choices) {
  Array array(type, shape);
  for (Rounded& number : array.values) number = round_to(type, choices[random.below(std::ssize(choices))]);
  return array;
}

void Trial::check(const std::string& description, const std::function<void(Stage&)>& calls) const {
  for (const TestDevice& tested : devices) {
    INFO(text(description, " in ", type, " on ", tested.device, " ", tested.note));
    if (tested.set_up) tested.set_up();
    const std::string fault = first_fault(tested.device, calls);
    CHECK_MESSAGE(fault.empty(), fault);
  }
}

std::vector<Trial> trials() {
  std::vector<Trial> all;
  for (const TestDevice& tested : devices_under_test()) {
    for (const DType type : tested.types) {
      auto trial = std::ranges::find(all, type, &Trial::type);
      if (trial == all.end()) trial = all.insert(trial, Trial{type});
      trial->devices.push_back(tested);
    }
  }
  REQUIRE(!all.empty());
  return all;
}

}  // namespace graphdepth::testing

#pragma once

#include <doctest/doctest.h>

#include <fstream>
#include <numeric>
#include <span>

#include "oracle/experiments.hpp"

namespace graphdepth::testing {

/// One experiment, as PyTorch did it. A fixture holds only projections, so the constructor first holds this library's
/// float64 run to them; that run then stands in for the oracle's, and gives other types' errors exactly.
class Oracle {
 public:
  Oracle(const std::string& fixture, Experiment experiment, const Device& cpu = cpu_device())
      : fixture_(fixture), experiment_(std::move(experiment)) {
    read(text(GRAPHDEPTH_SOURCE_DIR "/tests/oracle/fixtures/", fixture, ".txt"));
    exact_ = run(cpu, DType::float64);
    Worst worst;
    for (const auto& [name, record] : records_) {
      const double error = relative_error(name, project(exact_.at(name)), record.projections);
      worst.check(fixture_ + " in float64", name, error, name == "losses" ? 1e-4 : 1e-7);
    }
    worst.report(fixture_ + " in float64");
  }

  /// Each result is off by at most three times as much as PyTorch's float32, or twice its 16-bit autocast.
  void check_beside_pytorch(const Device& device, DType type) const {
    check(device, type, [&](const Record& record) {
      return type == DType::float32 ? 3 * record.float32
                                    : 2 * (type == DType::float16 ? record.float16 : record.bfloat16);
    });
  }

  /// For a device that keeps float32 tensors and multiplies in bfloat16.
  void check_beside_autocast(const Device& device) const {
    check(device, DType::float32, [](const Record& record) { return 2 * record.bfloat16; });
  }

  /// A step's change of float32 weights is too coarse for any library to meet the limit, so PyTorch's error sets that.
  void check_within(const Device& device, DType type, double limit) const {
    check(device, type, [&](const Record& record) { return record.float32 > limit ? 3 * record.float32 : limit; });
  }

 private:
  /// PyTorch's relative errors, and the projections of its float64 values.
  struct Record {
    double float32, float16, bfloat16;
    Projections projections;
  };

  /// Checks results, and remembers the one that came nearest its limit.
  struct Worst {
    std::string name;
    double error = 0, limit = 1;

    void check(const std::string& run, const std::string& result, double off, double allowed) {
      CHECK_MESSAGE(off <= allowed, text(run, ": ", result));
      if (off * limit > error * allowed) *this = {result, off, allowed};
    }
    void report(const std::string& run) const {
      MESSAGE(text(run, ": nearest its limit is ", name, ", off by ", error, " of ", limit));
    }
  };

  void read(const std::string& path) {
    std::ifstream file(path);
    std::string name;
    file >> name >> seed_;
    while (file >> name) {
      Record& record = records_[name];
      file >> record.float32 >> record.float16 >> record.bfloat16;
      for (double& projection : record.projections) file >> projection;
      REQUIRE_MESSAGE(!file.fail(), text(path, ": cannot read ", name));
    }
    REQUIRE_MESSAGE(!records_.empty(), text("cannot read ", path));
  }

  Results run(const Device& device, DType type) const {
    Results results = experiment_(seed_, {.device = device, .type = type, .random_weights = false});
    REQUIRE(results.size() == records_.size());
    return results;
  }

  /// In the L2 norm. A map is nearly flat, so its error is measured against its variation.
  double relative_error(const std::string& name, std::span<const double> a, std::span<const double> b) const {
    const std::vector<double>& exact = exact_.at(name);
    const double level =
        name.starts_with("map/") ? std::reduce(exact.begin(), exact.end()) / static_cast<double>(exact.size()) : 0;
    double size = 0;
    for (const double value : exact) size += (value - level) * (value - level);
    double distance = 0;
    for (std::size_t i = 0; i < a.size(); ++i) distance += (a[i] - b[i]) * (a[i] - b[i]);
    return std::sqrt(size > 0 ? distance / size : distance);
  }

  void check(const Device& device, DType type, const std::function<double(const Record&)>& limit) const {
    const Results results = run(device, type);
    const std::string description = text(fixture_, " in ", type, " on ", device);
    Worst worst;
    for (const auto& [name, record] : records_) {
      worst.check(description, name, relative_error(name, results.at(name), exact_.at(name)), limit(record));
    }
    worst.report(description);
  }

  std::string fixture_;
  Experiment experiment_;
  int seed_ = 0;
  std::map<std::string, Record> records_;
  Results exact_;
};

/// ResNet-18 GraphDepth on 2x64x64 with one optimizer step, for "grid8" or "knn". It has records for every type.
inline Oracle small_model_oracle(const std::string& graph) {
  return {"resnet18_" + graph, Training{{.encoder = Encoder::resnet18, .graph = graph_named(graph)}, 64, 64, 1}};
}

}  // namespace graphdepth::testing

// Where GraphDepth's time goes on the CPU, layer by layer, beside the CPU's measured rate and bandwidth.

#include <CLI/CLI.hpp>
#include <graphdepth/graphdepth.hpp>
#include <map>
#include <print>

#include "bench/timed_device.hpp"

namespace gd = graphdepth;
using gd::bench::TimedCall;

namespace {

struct Options {
  std::string encoder = "resnet101", graph = "grid8", precision = "float32";
  std::vector<gd::Index> size{1, 384, 768};
  bool train = false;
  int threads = 0, rounds = 5, lines = 40;
};

template <class Work>
double min_seconds(const Work& work) {
  double least = gd::bench::seconds_of(work);
  for (int round = 0; round < 8; ++round) least = std::min(least, gd::bench::seconds_of(work));
  return least;
}

/// Of products that stay in the cache.
double peak_flop_per_second() {
  const gd::Index batch = 32 * gd::Index{gd::cpu_threads()};
  const auto a = gd::Tensor<float>::ones({480, 256});
  const auto b = gd::Tensor<float>::ones({256, 192});
  const auto many = gd::broadcast_to(a, {batch, 480, 256});
  return 2.0 * double(many.size() * b.dim(1)) / min_seconds([&] { gd::matmul(many, b); });
}

double bytes_per_second() {
  const auto from = gd::Tensor<float>::ones({1 << 26});
  const auto to = gd::Tensor<float>::ones({1 << 26});
  return 2.0 * double(from.view().bytes()) / min_seconds([&] { to.copy_from(from); });
}

/// Each call's least time over the rounds.
std::vector<TimedCall> measure(const Options& options) {
  gd::bench::TimedDevice timed(gd::Precision::named(options.precision).device_for(gd::cpu_device()));
  const gd::Device device = timed.device();
  gd::AnyGraphDepth model({.encoder = gd::encoder_named(options.encoder), .graph = gd::graph_named(options.graph)},
                          {.device = device});
  gd::Random random;
  const gd::Shape shape{options.size[0], options.size[1], options.size[2], 3};
  const auto image = gd::Tensor<float>::normal(shape, random, device);
  const auto least_of_rounds = [&](const auto& work) {
    std::vector<TimedCall> least;
    for (int round = -1; round < options.rounds; ++round) {
      timed.calls.clear();
      work();
      if (round <= 0) least = timed.calls;
      for (std::size_t i = 0; i < least.size(); ++i)
        least[i].seconds = std::min(least[i].seconds, timed.calls[i].seconds);
    }
    return least;
  };
  if (options.train) {
    const auto target = gd::Tensor<float>::uniform(shape.with(3, 1), random, 1, 10, device);
    gd::AdamW optimizer(model.parameters(), {.learning_rate = 1e-4, .max_gradient_norm = 1});
    model.train();
    return least_of_rounds([&] {
      optimizer.backward(gd::graphdepth_loss(model(image), target));
      optimizer.step();
    });
  }
  const auto forward = [&](const gd::AnyTensor& x) {
    const auto [depth, log_scale] = model(x);
    return std::vector{depth, log_scale};
  };
  gd::PackedWeightCache filters;
  gd::Program program(forward, shape, device, model.dtype(), filters);
  program.input().copy_from(image);
  return least_of_rounds([&] { program.run(); });
}

void print_totals(const std::vector<TimedCall>& calls, int lines, std::string (*label_of)(const TimedCall&)) {
  struct Total {
    int count = 0;
    double seconds = 0, flop = 0, bytes = 0;
    gd::Index tasks = gd::Shape::max_elements;
  };
  std::map<std::string, Total> totals;
  for (const TimedCall& call : calls) {
    Total& total = totals[label_of(call)];
    total = {total.count + 1, total.seconds + call.seconds, total.flop + call.flop, total.bytes + call.bytes,
             std::min(total.tasks, call.tasks)};
  }
  std::vector<std::pair<std::string, Total>> sorted(totals.begin(), totals.end());
  std::ranges::sort(sorted, std::greater(), [](const auto& entry) { return entry.second.seconds; });
  sorted.resize(std::min<std::size_t>(sorted.size(), lines));
  for (const auto& [label, total] : sorted) {
    std::println("{:9.2f} {:5} {:8.0f} {:6.1f} {:5}  {}", total.seconds * 1e3, total.count,
                 total.flop / total.seconds / 1e9, total.bytes / total.seconds / 1e9, total.tasks, label);
  }
  std::println();
}

}  // namespace

int main(int argc, char** argv) {
  Options options;
  CLI::App app("Times each layer of GraphDepth. Rates count a direct convolution's work, so they can pass the peak.");
  app.option_defaults()->always_capture_default();
  app.add_option("--encoder", options.encoder);
  app.add_option("--graph", options.graph);
  app.add_option("--size", options.size, "Batch, height and width")->expected(3);
  app.add_option("--precision", options.precision)->check(CLI::IsMember({"float32", "bfloat16", "int8"}));
  app.add_flag("--train", options.train);
  app.add_option("--threads", options.threads, "More than the cores still gives their counts of tasks");
  app.add_option("--rounds", options.rounds)->check(CLI::PositiveNumber);
  app.add_option("--lines", options.lines);
  CLI11_PARSE(app, argc, argv);

  gd::set_cpu_threads(options.threads);
  const std::vector<TimedCall> calls = measure(options);
  std::println("{}, {} threads: peak {:.0f} GFLOP/s, memory {:.1f} GB/s\n\n{:>9} {:>5} {:>8} {:>6} {:>5}",
               gd::cpu_device().name(), gd::cpu_threads(), peak_flop_per_second() / 1e9, bytes_per_second() / 1e9, "ms",
               "calls", "GFLOP/s", "GB/s", "tasks");
  print_totals(calls, 1, [](const TimedCall&) { return std::string("all"); });
  print_totals(calls, options.lines, [](const TimedCall& call) { return call.kind; });
  print_totals(calls, options.lines, [](const TimedCall& call) { return call.kind + " " + call.shapes; });
}

#include "graphdepth/compile/compile.hpp"
#include "backend/devices.hpp"
#include "graphdepth/gnn.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

/// A network that builds its graphs from its arguments, against its eager results.
void check_compiled_graphs(const Device& device, const Precision& precision, double least, double most) {
  const Module module({device});
  const Linear stem(module.scope("stem"), 4, 64);
  const TransformerBlock block(module.scope("block"), 64, 1);
  const Gcn gcn(module.scope("gcn"), 64, 64);
  const Gat gat(module.scope("gat"), 64, 8, {.heads = 2});
  const EdgeConv edge_conv{Linear(module.scope("edge_conv"), 32, 8)};
  const auto eager = [&](const AnyTensor& points, const AnyTensor& edge_index) {
    const Graph graph = Graph::from_edge_index(points.dim(0), edge_index);
    const AnyTensor tokens = block(reshape(stem(points), {1, -1, 64}));
    const AnyTensor y = edge_conv(gat(relu(gcn(tokens, graph)), graph), Graph::nearest_points(points, 3));
    return matmul(transpose(y), y);
  };
  const auto fast = compile(eager, {precision});
  for (Random random(1); const Index nodes : {12, 12, 12, 7}) {
    const AnyTensor points = Tensor<float>::uniform({nodes, 4}, random, -1, 1, device);
    const auto edge_index = Tensor<std::int64_t>::generate({2, 30}, [&](Index) { return random.below(nodes); }, device);
    const AnyTensor expected = eager(points, edge_index).detach();
    const double error = Tensor<float>(max(abs(fast(points, edge_index) - expected)) / max(abs(expected))).item();
    CHECK(error >= least);
    CHECK(error <= most);
  }
  CHECK(fast.traces() == 2);
  check_refused(
      [&] {
        Tensor<float>(fast(Tensor<float>::ones({7, 4}, device), Tensor<std::int64_t>::full({2, 30}, 7, device)))
            .to_vector();
      },
      {"index 7", "out of range"});
}

}  // namespace

TEST_CASE("A compiled function builds graphs from its arguments, in each precision") {
  const Device device = devices_under_test().back().device;
  check_compiled_graphs(device, Precision::float32, 0, 1e-5);
  check_compiled_graphs(device, device.memory().is_host() ? Precision::int8 : Precision::float16, 1e-6, 2e-2);
}

}  // namespace graphdepth::testing

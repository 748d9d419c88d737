#include "graphdepth/compile/compile.hpp"
#include "graphdepth/gnn.hpp"
#include "graphdepth/serialize/tensors.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

struct CitationNetwork : Module {
  Gcn first{scope("first"), 3, 8};
  Gcn second{scope("second"), 8, 3};

  Tensor<float> operator()(const Tensor<float>& x, const Graph& graph) const {
    return second(elu(first(x, graph)), graph);
  }
};

/// Node i is of class i % 3, which its noisy features alone give away about half of the time. Edges stay in a class.
void save_citations(const std::filesystem::path& path) {
  constexpr Index nodes = 300, edges = 2400;
  Random random(1);
  const auto is_class = [](Index i) { return i / 3 % 3 == i % 3; };
  const auto end = [&](Index i) { return 3 * random.below(nodes / 3) + i % 3; };
  save_tensors({{"x", Tensor<float>::generate({nodes, 3}, is_class) + Tensor<float>::normal({nodes, 3}, random)},
                {"y", remainder(arange(nodes), 3)},
                {"train", arange(30)},
                {"test", arange(30, nodes)},
                {"edges", Tensor<std::int64_t>::generate({2, edges}, end)}},
               path);
}

}  // namespace

TEST_CASE("A network learns a citation graph from a file, and predicts when compiled") {
  const Scratch folder;
  save_citations(folder / "citations.safetensors");
  const CitationNetwork network;

  const auto file = load_tensors(folder / "citations.safetensors");
  const Tensor<float> x = file.at("x");
  const Tensor<std::int64_t> y = file.at("y"), train = file.at("train"), test = file.at("test");
  const auto graph = Graph::from_edge_index(x.dim(0), file.at("edges"));
  Adam optimizer(network.parameters(), {.learning_rate = 0.01, .weight_decay = 5e-4});
  const auto fast = compile([&](const Tensor<float>& features) { return network(features, graph); });
  const auto accuracy = [&] { return mean(cast<float>(index_select(argmax(fast(x), 1) == y, 0, test))).item(); };
  CHECK(accuracy() < 0.7);
  for (int epoch = 0; epoch < 50; ++epoch) {
    optimizer.backward(cross_entropy(index_select(network(x, graph), 0, train), index_select(y, 0, train)));
    optimizer.step();
  }
  CHECK(accuracy() > 0.95);
}

}  // namespace graphdepth::testing

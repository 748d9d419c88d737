// Classifies Cora's papers with the GCN of Kipf and Welling (2017) or the GAT of Velickovic et al. (2018), each with
// its paper's settings. docs/graph-layers.md says how to make the file.

#include <cmath>
#include <graphdepth/compile/compile.hpp>
#include <graphdepth/gnn.hpp>
#include <graphdepth/serialize/tensors.hpp>
#include <print>
#include <string_view>

namespace gd = graphdepth;
using Tensor = gd::Tensor<float>;
using Indices = gd::Tensor<std::int64_t>;

constexpr gd::Index words = 1433, classes = 7;

struct GcnNetwork : gd::Module {
  static constexpr double learning_rate = 0.01;
  static constexpr int max_epochs = 200;

  gd::Dropout dropout{scope("dropout"), 0.5};
  gd::Gcn first{scope("first"), words, 16};
  gd::Gcn second{scope("second"), 16, classes};

  Tensor operator()(const Tensor& x, const gd::Graph& graph) const {
    return second(dropout(relu(first(dropout(x), graph))), graph);
  }
};

struct GatNetwork : gd::Module {
  static constexpr double learning_rate = 0.005;
  static constexpr int max_epochs = 1000;

  gd::Dropout dropout{scope("dropout"), 0.6};
  gd::Gat first{scope("first"), words, 8, {.heads = 8, .dropout = 0.6}};
  gd::Gat second{scope("second"), 64, classes, {.dropout = 0.6}};

  Tensor operator()(const Tensor& x, const gd::Graph& graph) const {
    return second(dropout(elu(first(dropout(x), graph))), graph);
  }
};

/// Both papers start from Glorot and Bengio's weights.
void glorot_init(const gd::Module& network, gd::Random random) {
  for (const gd::Parameter& weight : network.parameters()) {
    if (weight.value.rank() < 2) continue;
    const double bound = std::sqrt(6.0 / double(weight.value.dim(-2) + weight.value.dim(-1)));
    weight.assign(Tensor::uniform(weight.value.shape(), random, -bound, bound));
  }
}

/// The test accuracy at the epoch with the lowest validation loss.
template <class Network>
float train_and_test(const gd::TensorMap& file, std::uint64_t seed) {
  const Tensor counts = file.at("x");
  const Tensor x = counts / sum(counts, 1, true);
  const Indices y = file.at("y"), train = file.at("train"), validation = file.at("validation"), test = file.at("test");
  const auto graph = gd::Graph::from_edge_index(x.dim(0), file.at("edges"));

  Network network{gd::Module({.seed = seed})};
  glorot_init(network, gd::Random(seed));
  gd::Adam optimizer(network.parameters(), {.learning_rate = Network::learning_rate, .weight_decay = 5e-4});
  const auto fast = gd::compile([&](const Tensor& features) { return network(features, graph); });

  constexpr int patience = 100;
  Tensor best_logits;
  float best_loss = 0;
  for (int epoch = 0, best_epoch = 0; epoch < Network::max_epochs && epoch - best_epoch <= patience; ++epoch) {
    network.train();
    optimizer.backward(cross_entropy(index_select(network(x, graph), 0, train), index_select(y, 0, train)));
    optimizer.step();

    network.eval();
    const Tensor logits = fast(x);
    const float loss = cross_entropy(index_select(logits, 0, validation), index_select(y, 0, validation)).item();
    if (epoch > 0 && loss >= best_loss) continue;
    best_logits = logits;
    best_loss = loss;
    best_epoch = epoch;
  }
  return mean(gd::cast<float>(index_select(argmax(best_logits, 1) == y, 0, test))).item();
}

int main(int argc, char** argv) {
  const std::string_view kind = argc > 2 ? argv[2] : "";
  if (argc > 4 || (kind != "gcn" && kind != "gat")) {
    std::println(stderr, "usage: {} cora.safetensors gcn|gat [SEEDS]", argv[0]);
    return 2;
  }
  try {
    const gd::TensorMap file = gd::load_tensors(argv[1]);
    const Tensor percent = Tensor::generate({argc > 3 ? std::stoi(argv[3]) : 10}, [&](gd::Index seed) {
      const float accuracy =
          100 * (kind == "gcn" ? train_and_test<GcnNetwork> : train_and_test<GatNetwork>)(file, seed);
      std::println("Seed {}: {:.1f}%", seed, accuracy);
      return accuracy;
    });
    std::println("Test accuracy: {:.1f}%, with a standard deviation of {:.1f}", mean(percent).item(),
                 sqrt(mean(pow(percent - mean(percent), 2))).item());
  } catch (const std::exception& error) {
    std::println(stderr, "{}", error.what());
    return 1;
  }
}

// Finds three communities in a random graph from a few labelled nodes, with a GCN layer and a GAT layer.

#include <graphdepth/gnn.hpp>
#include <print>

namespace gd = graphdepth;
using Tensor = gd::Tensor<float>;

constexpr gd::Index nodes = 600, communities = 3, labelled = 60;

struct Classifier : gd::Module {
  gd::Gcn first{scope("first"), communities, 16};
  gd::Dropout dropout{scope("dropout"), 0.3};
  gd::Gat second{scope("second"), 16, communities, {.heads = 2, .concat = false}};

  Tensor operator()(const Tensor& x, const gd::Graph& graph) const {
    return softmax(second(dropout(relu(first(x, graph))), graph));
  }
};

int main() {
  // Node i belongs to community i % 3. Most edges stay within one, and a node's features hint at it through noise.
  gd::Random random(1);
  std::vector<gd::Edge> edges;
  while (edges.size() < 10 * nodes) {
    const gd::Index a = random.below(nodes);
    const gd::Index b = random.below(nodes);
    if (a % communities == b % communities || random.uniform() < 0.1) edges.insert(edges.end(), {{a, b}, {b, a}});
  }
  const gd::Graph graph = gd::Graph::from_edges(nodes, edges);
  const auto is_member = [](gd::Index i) { return i / communities % communities == i % communities; };
  const Tensor labels = Tensor::generate({nodes, communities}, is_member);
  const Tensor features = labels + Tensor::normal({nodes, communities}, random);

  Classifier model;
  gd::Adam optimizer(model.parameters(), {.learning_rate = 0.01});
  model.train();
  for (int step = 0; step < 100; ++step) {
    optimizer.backward(-mean(slice(labels * log(model(features, graph) + 1e-9), 0, 0, labelled)));
    optimizer.step();
  }
  model.eval();

  const auto accuracy_percent = [&](const Tensor& scores) {
    const Tensor right = sum(labels * equal(scores, max(scores, {1}, true)), {1});
    return 100 * mean(slice(right, 0, labelled, nodes)).item();
  };
  const float with_graph = accuracy_percent(model(features, graph));
  std::println("Accuracy on the unlabelled nodes: {:.0f}%; from their own features alone: {:.0f}%", with_graph,
               accuracy_percent(features));
  return with_graph > accuracy_percent(features) ? 0 : 1;
}

#include <map>
#include <set>

#include "graph/geometric.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

Graph random_graph(Index nodes, Index edges, Random& random) {
  const auto node = [&](Index) { return random.below(1 + random.below(nodes)); };
  return Graph::from_edge_index(nodes, Tensor<std::int64_t>::generate({2, edges}, node));
}

/// Every edge is one of the graph's, none repeats, and each node has as many as its hop allows.
void check_sample(const SampledBatch& batch, const Graph& graph, const std::vector<Index>& fanouts) {
  const std::vector<Index> nodes = batch.n_id.to_vector();
  const std::vector<Index> ids = batch.e_id.to_vector();
  const std::vector<Edge> all = graph.edges();
  const std::vector<Edge> edges = batch.graph.edges();
  CHECK(std::set(nodes.begin(), nodes.end()).size() == nodes.size());
  CHECK(std::set(ids.begin(), ids.end()).size() == edges.size());
  for (std::size_t i = 0; i < edges.size(); ++i)
    REQUIRE((all.at(ids[i]) == Edge{nodes.at(edges[i].from), nodes.at(edges[i].to)}));
  const std::vector<Index> available = degree<Index>(graph).to_vector();
  const std::vector<Index> sampled = degree<Index>(batch.graph).to_vector();
  Index node = 0;
  for (std::size_t hop = 0; hop < fanouts.size(); ++hop) {
    for (; node < batch.blocks.at(fanouts.size() - 1 - hop).nodes(); ++node)
      REQUIRE(sampled[node] == std::min(available[nodes[node]], fanouts[hop] < 0 ? graph.num_edges() : fanouts[hop]));
  }
  for (; node < batch.graph.nodes(); ++node) REQUIRE(sampled[node] == 0);
}

}  // namespace

TEST_CASE("A loader samples real edges up to each fanout, and gives every seed once in an epoch") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    INFO("seed ", seed);
    Random random(seed);
    const Index nodes = 1 + random.below(60);
    const Graph graph = random_graph(nodes, random.below(300), random);
    std::vector<Index> fanouts(1 + random.below(3));
    for (Index& fanout : fanouts) fanout = random.below(6) - 1;
    NeighborLoader loader(graph, {.num_neighbors = fanouts, .batch_size = 1 + random.below(20), .shuffle = true});
    std::vector<Index> seeds;
    Index batches = 0;
    for (const SampledBatch& batch : loader) {
      check_sample(batch, graph, fanouts);
      seeds.append_range(slice(batch.n_id, 0, 0, batch.batch_size).to_vector());
      ++batches;
    }
    std::ranges::sort(seeds);
    CHECK(seeds == arange(double(nodes)).to_vector());
    CHECK(batches == loader.size());
  }
}

TEST_CASE("Sampling is uniform, differs between epochs and repeats with its seed") {
  const Graph star = Graph::from_edges(6, {{1, 0}, {2, 0}, {3, 0}, {4, 0}, {5, 0}});
  const auto draws = [&](std::uint64_t seed) {
    NeighborLoader loader(star, {.num_neighbors = {2}, .input_nodes = arange(6) == 0, .seed = seed});
    std::map<std::set<Index>, int> counts;
    for (int epoch = 0; epoch < 2000; ++epoch) {
      const std::vector<Index> edges = loader.begin()->e_id.to_vector();
      ++counts[{edges.begin(), edges.end()}];
    }
    return counts;
  };
  const auto counts = draws(1);
  CHECK(counts.size() == 10);
  for (const auto& entry : counts) CHECK(std::abs(entry.second - 200) < 54);  // four deviations
  CHECK((counts == draws(1)));
  CHECK((counts != draws(2)));
}

TEST_CASE("With every neighbour kept, a batch and its blocks give the whole graph's results and gradients") {
  Random random(3);
  const Graph graph = random_graph(40, 90, random);
  const auto seeds = Tensor<std::int64_t>::from({4}, {3, 0, 17, 3});
  NeighborLoader loader(graph, {.num_neighbors = {-1, -1}, .batch_size = 4, .input_nodes = seeds});
  const SampledBatch batch = *loader.begin();
  for (const char* kind : {"sage", "gin", "edge_conv", "gat_no_loops"}) {
    INFO(kind);
    const Module module({.type = DType::float64});
    const GraphLayer first = graph_layer_named(kind, module.scope("first"));
    const Sage second(module.scope("second"), std::string_view(kind).starts_with("gat") ? 6 : 3, 2);
    const auto run = [&](const AnyTensor& rows, const Graph& below, const Graph& above, const AnyTensor& picks) {
      const AnyTensor x = cast(seeded("x", {40, 5}), DType::float64).with_gradient();
      const AnyTensor y = index_select(second(first({index_select(x, 0, rows)}, below), above), 0, picks);
      sum(y * y).backward();
      return concat({flatten(y.detach()), flatten(x.gradient())}, 0);
    };
    const AnyTensor whole = run(arange(40), graph, graph, seeds);
    CHECK(numbers(max(abs(run(batch.n_id, batch.graph, batch.graph, arange(4)) - whole)))[0] < 1e-12);
    CHECK(numbers(max(abs(run(batch.n_id, batch.blocks[0], batch.blocks[1], arange(4)) - whole)))[0] < 1e-12);
  }
}

TEST_CASE("A loader names what does not fit") {
  const Graph graph = Graph::from_edges(3, {{0, 1}});
  check_refused([&] { NeighborLoader(graph, {.num_neighbors = {1}, .input_nodes = arange(4)}); },
                {"node 3", "3 nodes"});
  check_refused([&] { NeighborLoader(graph, {.num_neighbors = {}}); }, {"num_neighbors"});
  check_refused([&] { NeighborLoader(graph, {.num_neighbors = {1}, .batch_size = 0}); }, {"batch_size"});
  CHECK(NeighborLoader(graph, {.num_neighbors = {1}, .batch_size = 2, .drop_last = true}).size() == 1);
}

}  // namespace graphdepth::testing

#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graphdepth/graph/graph.hpp"

namespace graphdepth {

struct NeighborLoaderOptions {
  std::vector<Index> num_neighbors;  ///< How many incoming edges a node keeps at each hop; -1 keeps all.
  Index batch_size = 1;
  AnyTensor input_nodes{};  ///< The seeds, as indices or a bool mask. Undefined, they are all nodes.
  bool shuffle = false, drop_last = false;
  std::uint64_t seed = 0;
  std::optional<Device> device{};  ///< Of the batches; else the graph's.
};

/// The neighbourhood of some seed nodes, numbered afresh: first the seeds, and then the nodes that each hop found.
struct SampledBatch {
  Graph graph;
  /// One bipartite part of `graph` for each layer, the first layer's first. It has only the edges and the targets that
  /// later layers need, so the last one's targets are the seeds. Its nodes and edges are the first ones of `graph`.
  std::vector<Graph> blocks;
  Tensor<std::int64_t> n_id, e_id;  ///< The numbers that the nodes and the edges have in the whole graph.
  Index batch_size;                 ///< How many seeds there are.
};

/// Neighbour sampling without replacement (Hamilton et al., 2017), as PyTorch Geometric's NeighborLoader does it. Each
/// loop over it is an epoch, and the epochs follow from the seed. It samples on the host, for one thread at a time.
class NeighborLoader {
 public:
  NeighborLoader(const Graph& graph, const NeighborLoaderOptions& options)
      : options_(options), device_(options.device.value_or(graph.device())), random_(options.seed) {
    require(!graph.is_bipartite(), "NeighborLoader: cannot sample a bipartite graph");
    require(options.batch_size > 0, "NeighborLoader: batch_size must be at least 1, not ", options.batch_size);
    require(!options.num_neighbors.empty() && std::ranges::min(options.num_neighbors) >= -1,
            "NeighborLoader: num_neighbors wants a count, or -1, for each hop");
    const op::Csr csr =
        (graph.pixel_grid() != nullptr ? Graph::from_edges(graph.nodes(), graph.edges()) : graph).adjacency().csr();
    const auto on_host = [](const View& view) {
      return view ? detail::readable(AnyTensor::moved(view, cpu_device())) : view;
    };
    edges_ = {csr.entries, on_host(csr.offsets), on_host(csr.columns), on_host(csr.entry_ids)};
    local_.assign(graph.nodes(), absent);
    seeds_ = nodes_of(options.input_nodes);
  }

  /// The batches of an epoch.
  Index size() const {
    return options_.drop_last ? std::ssize(seeds_) / options_.batch_size
                              : ceil_div(std::ssize(seeds_), std::min(options_.batch_size, Graph::max_size));
  }

  class Iterator {
   public:
    using value_type = SampledBatch;
    using difference_type = Index;

    explicit Iterator(NeighborLoader& loader) : loader_(&loader) { ++*this; }

    const SampledBatch& operator*() const {
      if (!batch_) fail("NeighborLoader: the epoch has ended");
      return *batch_;
    }
    const SampledBatch* operator->() const { return &**this; }
    Iterator& operator++() {
      batch_.reset();
      if (next_ < loader_->size()) batch_ = loader_->batch(next_++);
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return !batch_; }

   private:
    NeighborLoader* loader_;
    Index next_ = 0;
    std::optional<SampledBatch> batch_;
  };

  /// Starts the next epoch.
  Iterator begin() {
    for (Index i = std::ssize(seeds_) - 1; i > 0 && options_.shuffle; --i)
      std::swap(seeds_[i], seeds_[random_.below(i + 1)]);
    return Iterator(*this);
  }
  static std::default_sentinel_t end() { return {}; }

 private:
  static constexpr std::int32_t absent = -1;

  /// A batch as it grows, in CSR form.
  struct Subgraph {
    std::vector<Index> nodes, edges;
    std::vector<std::int32_t> offsets{0}, columns;
  };

  std::vector<Index> nodes_of(const AnyTensor& given) const {
    const Index count = std::ssize(local_);
    const bool is_mask = given.defined() && given.dtype() == DType::boolean;
    std::vector<Index> nodes(count);
    std::iota(nodes.begin(), nodes.end(), 0);
    if (!given.defined()) return nodes;
    require(given.rank() == 1 && !is_floating(given.dtype()) && (!is_mask || given.size() == count),
            "NeighborLoader: input_nodes must be indices, or a bool for each of ", count, " nodes, not ", given.dtype(),
            " ", given.shape());
    std::vector<Index> values = cast<std::int64_t>(given).to_vector();
    if (is_mask) {
      std::erase_if(nodes, [&](Index node) { return values[node] == 0; });
      return nodes;
    }
    for (const Index node : values)
      require(node >= 0 && node < count, "NeighborLoader: the input node ", node, " is out of range for ", count,
              " nodes");
    return values;
  }

  SampledBatch batch(Index number) {
    const auto seeds = std::span(seeds_).subspan(number * options_.batch_size);
    Subgraph part;
    part.nodes.assign(seeds.begin(), seeds.begin() + std::min(options_.batch_size, std::ssize(seeds)));
    // A seed that repeats is a node of the batch each time, and edges come from its first.
    for (Index i = std::ssize(part.nodes) - 1; i >= 0; --i) local_[part.nodes[i]] = std::int32_t(i);
    std::vector<Index> ends{std::ssize(part.nodes)};
    for (const Index fanout : options_.num_neighbors) {
      add_hop(part, fanout);
      ends.push_back(std::ssize(part.nodes));
    }
    for (const Index node : part.nodes) local_[node] = absent;
    Graph::check_size(std::ssize(part.nodes), std::ssize(part.edges));
    part.offsets.resize(part.nodes.size() + 1, std::int32_t(part.columns.size()));

    const Device device = detail::with_all_kernels(device_);
    const auto placed = [&]<class T>(const std::vector<T>& values) {
      return Tensor<T>::from({std::ssize(values)}, values, device);
    };
    const View offsets = placed(part.offsets).view();
    const View columns = placed(part.columns).view();
    const auto leading = [&](Index sources, Index targets) {
      const Index entries = part.offsets[targets];
      return detail::SparseMatrix::from_csr(
          sources, {entries, offsets.sliced(0, 0, targets + 1), columns.sliced(0, 0, entries)});
    };
    std::vector<Graph> blocks;
    for (std::size_t hop = ends.size() - 1; hop > 0; --hop)
      blocks.emplace_back(leading(ends[hop], ends[hop - 1]), Graph::Layout{.is_bipartite = true, .targets_lead = true});
    return {Graph(leading(ends.back(), ends.back()), {}), std::move(blocks), placed(part.nodes), placed(part.edges),
            ends[0]};
  }

  /// Gives their edges to the nodes that have none yet. Each step is a loop of its own, so that cache misses overlap.
  void add_hop(Subgraph& part, Index fanout) {
    const auto* const offsets = edges_.offsets.data<std::int32_t>();
    const auto* const columns = edges_.columns.data<std::int32_t>();
    const auto* const entry_ids = edges_.entry_ids.data<std::int32_t>();
    const std::size_t first = part.edges.size();
    for (std::size_t i = part.offsets.size() - 1; i < part.nodes.size(); ++i) {
      add_positions(part.edges, offsets[part.nodes[i]], offsets[part.nodes[i] + 1] - offsets[part.nodes[i]], fanout);
      part.offsets.push_back(std::int32_t(part.edges.size()));
    }
    part.columns.resize(part.edges.size());
    for (std::size_t i = first; i < part.edges.size(); ++i) {
      part.columns[i] = columns[part.edges[i]];
      if (entry_ids != nullptr) part.edges[i] = entry_ids[part.edges[i]];
    }
    for (std::int32_t& source : std::span(part.columns).subspan(first)) {
      if (local_[source] == absent) {
        local_[source] = std::int32_t(part.nodes.size());
        part.nodes.push_back(source);
      }
      source = local_[source];
    }
  }

  /// Up to `fanout` of the `degree` positions from `first` on, by Floyd's algorithm.
  void add_positions(std::vector<Index>& positions, Index first, Index degree, Index fanout) {
    if (fanout < 0 || degree <= fanout) {
      for (Index i = 0; i < degree; ++i) positions.push_back(first + i);
      return;
    }
    if (std::ssize(is_taken_) < degree) is_taken_.resize(degree);
    for (Index last = degree - fanout; last < degree; ++last) {
      const Index drawn = random_.below(last + 1);
      const Index pick = is_taken_[drawn] != 0 ? last : drawn;
      is_taken_[pick] = 1;
      positions.push_back(first + pick);
    }
    for (const Index position : std::span(positions).last(fanout)) is_taken_[position - first] = 0;
  }

  NeighborLoaderOptions options_;
  Device device_;
  Random random_;
  op::Csr edges_;  ///< On the host.
  std::vector<Index> seeds_;
  std::vector<std::int32_t> local_;  ///< Each node's number in the batch that is being sampled.
  std::vector<std::uint8_t> is_taken_;
};

}  // namespace graphdepth

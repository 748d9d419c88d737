#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/graph/spmm.hpp"

namespace graphdepth::detail {

/// A graph with exactly one self-loop on each node, as GCN and GAT see it. The loops that it had are masked out rather
/// than removed, so that its size does not depend on its values.
struct WithSelfLoops {
  SparseMatrix adjacency;
  SparseMatrix origins;  ///< Its rows are the graph's own edges and then the new loops.
  AnyTensor mask;        ///< float32 [edges, 1]

  /// See `op::AddSelfLoops`. A bipartite graph gets a loop for each number that both of its sides have.
  static WithSelfLoops of(const SparseMatrix& given, bool keeps_last_loop) {
    const Index loops = std::min(given.rows(), given.columns());
    const Index entries = given.entries() + loops;
    Graph::check_size(given.rows(), entries);
    const Device& device = given.device();
    const op::AddSelfLoops call{
        given.csr(),
        loops,
        keeps_last_loop,
        given.rows() > 0 ? output(device, DType::int32, {given.rows() + 1}) : given.csr().offsets,
        output(device, DType::int32, {entries}),
        output(device, DType::int32, {entries}),
        output(device, DType::float32, {entries, 1})};
    if (given.rows() > 0) launch(call);
    return {SparseMatrix::from_csr(given.columns(), {entries, call.offsets, call.columns}),
            SparseMatrix::from_coo(entries, 0, call.origins, {}), AnyTensor(call.mask)};
  }

  /// [edges, ...] from a row for each of the graph's own edges, and one for each new loop.
  AnyTensor values(const AnyTensor& of_edges, const AnyTensor& of_loops) const {
    return gather_rows(origins, graphdepth::concat({of_edges, of_loops}, 0));
  }
};

/// What the layers derive from a graph. Each part is built when first needed, on the device that needs it, and kept.
class GraphCache {
 public:
  static const WithSelfLoops& with_self_loops(const Graph& graph, const Device& device, bool keeps_last_loop = false) {
    return of(graph).with_self_loops_[keeps_last_loop ? 1 : 0].get(
        [&] { return WithSelfLoops::of(graph.adjacency_on(device), keeps_last_loop); });
  }

  /// GCN's normalised weights for a graph with none of its own.
  static const AnyTensor& gcn_weights(const Graph& graph, DType type, FunctionRef<AnyTensor()> make) {
    return of(graph).gcn_weights_[type == DType::float64 ? 1 : 0].get(make);
  }

  /// Its rows are the graphs of a batch, and its entries their nodes.
  static const SparseMatrix& members(const Graph& graph, const Device& device) {
    return of(graph).members_.get([&] {
      std::vector<std::int32_t> offsets{0};
      for (const Index size : graph.sizes()) offsets.push_back(std::int32_t(offsets.back() + size));
      return SparseMatrix::from_csr(
          0, {graph.nodes(), uploaded(with_all_kernels(device), DType::int32, {std::ssize(offsets)}, offsets.data())});
    });
  }

 private:
  static const GraphCache& of(const Graph& graph) {
    return graph.state_->cache.get([] { return GraphCache(); });
  }

  std::array<Lazy<WithSelfLoops>, 2> with_self_loops_;
  std::array<Lazy<AnyTensor>, 2> gcn_weights_;
  Lazy<SparseMatrix> members_;
};

}  // namespace graphdepth::detail

#pragma once

#include <cstdint>

#include "graphdepth/ops/operands.hpp"
#include "graphdepth/ops/reduce.hpp"

namespace graphdepth {

/// How a graph's edges are given: as lists, or by the 4 or 8 cells around each cell of a grid.
enum class Topology : std::uint8_t { lists, grid4, grid8 };

namespace op {

/// For each target node, the sources of its edges. Features with more rows than the graph has nodes are a batch of
/// copies.
struct Adjacency {
  Topology topology = Topology::lists;
  Index height = 0, width = 0;  ///< Of a grid.
  View offsets{};               ///< int32 [nodes + 1]: node i's list is neighbours[offsets[i] .. offsets[i + 1]).
  View neighbours{};            ///< int32 [edges]

  Index nodes() const { return topology == Topology::lists ? offsets.size() - 1 : height * width; }
};

/// Each row of y is the mean of its neighbours' rows of x [..., channels], or zeros if it has none.
struct NeighbourMean {
  Adjacency graph;
  View x, y;
  bool append_self = false;  ///< y is [..., 2 channels]: the mean, then the node's own row.
  Operands operands() const { return {{&x, &graph.offsets, &graph.neighbours}, {&y}}; }
};

struct NeighbourMeanGradient {
  Adjacency graph, reversed;
  View dy, dx;
  bool append_self = false;
  Operands operands() const { return {{&dy, &graph.offsets, &reversed.offsets, &reversed.neighbours}, {&dx}}; }
};

/// Reverses every edge of a graph of lists. Each new list is in rising order, so sums over it repeat exactly.
struct ReverseEdges {
  Adjacency graph;
  View offsets, neighbours;
  Operands operands() const { return {{&graph.offsets, &graph.neighbours}, {&offsets, &neighbours}}; }
};

/// A sparse matrix in compressed sparse row form. All three are int32.
struct Csr {
  View offsets;    ///< [rows + 1]: row i has the entries at positions offsets[i] .. offsets[i + 1].
  View columns;    ///< [entries]
  View entry_ids;  ///< [entries]: each entry's own number, which is its row in a tensor of weights.
};

/// Row i of y [rows, heads, width] combines the rows of x [columns, heads, width] that its entries name, or is zero if
/// it has none. NaN wins.
struct Aggregate {
  Reduction reduction;
  Csr matrix;
  View x;
  View weights{};  ///< Optional [entries, heads], accumulator type: what each term is multiplied by.
  View y;
  Operands operands() const { return {{&x, &weights, &matrix.offsets, &matrix.columns, &matrix.entry_ids}, {&y}}; }
};

/// Sampled dense-dense matrix multiplication: for each entry and head, the dot product of its row of a [rows, heads,
/// width] and its column's row of b.
struct Sddmm {
  Csr matrix;
  View a, b;
  View y;  ///< [entries, heads], accumulator type, by the entries' numbers.
  Operands operands() const { return {{&a, &b, &matrix.offsets, &matrix.columns, &matrix.entry_ids}, {&y}}; }
};

/// For the gradient of a maximum: y [i, c] sums x [j, c] over row i's columns j for which own [i, c] equals other [j,
/// c]. Without x it counts them.
struct AggregateTies {
  Csr matrix;
  View own, other, x{}, y;
  Operands operands() const { return {{&own, &other, &x, &matrix.offsets, &matrix.columns}, {&y}}; }
};

}  // namespace op

}  // namespace graphdepth

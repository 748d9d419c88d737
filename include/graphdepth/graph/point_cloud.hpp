#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "graphdepth/graph/graph.hpp"

/// Graphs over point clouds.
namespace graphdepth {
namespace detail {

/// A batch of clouds, one after another.
struct PointClouds {
  View points;  ///< [points, coordinates]
  std::vector<Index> sizes;

  PointClouds(const char* name, const AnyTensor& given, const std::vector<Index>& given_sizes) : sizes(given_sizes) {
    check_types(name, given);
    require((given.rank() == 2 || (given.rank() == 3 && sizes.empty())) && given.dim(-1) > 0, name,
            ": wants points [nodes, coordinates], or without sizes [clouds, nodes, coordinates], but got ",
            given.shape());
    points = contiguous(given.view()).reshaped({given.view().rows(), given.dim(-1)});
    if (sizes.empty()) sizes.assign(given.rank() == 3 ? given.dim(0) : 1, given.dim(-2));
    Index left = points.dim(0);
    for (const Index size : sizes) left = size >= 0 && size <= left ? left - size : -1;
    require(left == 0, name, ": the clouds' sizes must add up to their ", points.dim(0), " points");
  }
};

/// With a positive `radius`, an entry that is not within it names a point before its own cloud.
inline Graph search_points(const char* name, const AnyTensor& points, Index k, double radius,
                           const PointGraphOptions& options) {
  require(k > 0, name, ": wants at least one neighbour, not ", k);
  const bool is_bipartite = options.queries.defined();
  const PointClouds sources(name, points, options.sizes);
  const PointClouds targets = is_bipartite ? PointClouds(name, options.queries, options.query_sizes) : sources;
  check_types(name, points, options.queries);
  require(targets.points.dim(1) == sources.points.dim(1) && targets.sizes.size() == sources.sizes.size(), name,
          ": the queries need the points' ", sources.points.dim(1), " coordinates and ", sources.sizes.size(),
          " clouds, not ", targets.points.dim(1), " and ", targets.sizes.size());
  const bool skips_self = !is_bipartite && !options.loop;
  const auto degree_in = [&](std::size_t cloud) {
    return std::clamp<Index>(sources.sizes[cloud] - Index{skips_self}, 0, k);
  };
  Graph::check_size(std::max(sources.points.dim(0), targets.points.dim(0)), 0);
  Index entries = 0;
  for (std::size_t cloud = 0; cloud < sources.sizes.size(); ++cloud) entries += targets.sizes[cloud] * degree_in(cloud);
  Graph::check_size(0, entries);

  const Device device = with_all_kernels(points.device());
  const op::Csr lists{entries, filled(device, DType::int32, {targets.points.dim(0) + 1}, 0),
                      output(device, DType::int32, {entries})};
  Index point = 0;
  Index query = 0;
  Index entry = 0;
  for (std::size_t cloud = 0; cloud < sources.sizes.size(); ++cloud) {
    const Index queries = targets.sizes[cloud];
    const Index degree = degree_in(cloud);
    const View offsets = lists.offsets.sliced(0, query, query + queries + 1);
    if (queries * degree > 0) {
      launch(op::NearestPoints{sources.points.sliced(0, point, point + sources.sizes[cloud]),
                               targets.points.sliced(0, query, query + queries), offsets,
                               lists.columns.sliced(0, entry, entry + queries * degree).reshaped({queries, degree}),
                               entry, point, skips_self, radius});
    } else {
      launch(op::Copy{filled(device, DType::int32, {}, double(entry)).broadcast(offsets.shape()), offsets});
    }
    point += sources.sizes[cloud];
    query += queries;
    entry += queries * degree;
  }
  return {SparseMatrix::from_csr(sources.points.dim(0), lists), {.is_bipartite = is_bipartite, .sizes = targets.sizes}};
}

}  // namespace detail

inline Graph Graph::nearest_points(const AnyTensor& points, Index k, const PointGraphOptions& options) {
  return detail::search_points("k-NN graph", points, k, 0, options);
}

inline Graph Graph::radius(const AnyTensor& points, double r, Index max_num_neighbors,
                           const PointGraphOptions& options) {
  using namespace detail;
  require(r > 0, "radius graph: the radius must be positive, not ", r);
  const Graph padded = search_points("radius graph", points, max_num_neighbors, r, options);
  // The number of edges depends on the values, so the host drops the padding.
  auto offsets = Tensor<std::int32_t>(padded.adjacency().csr().offsets).to_vector();
  auto columns = Tensor<std::int32_t>(padded.adjacency().column_indices()).to_vector();
  const std::vector<Index> targets = padded.sizes();
  std::int32_t kept = 0;
  Index row = 0;
  Index first_point = 0;
  for (std::size_t cloud = 0; cloud < targets.size(); ++cloud) {
    for (const Index end = row + targets[cloud]; row < end; ++row) {
      for (Index at = std::exchange(offsets[row], kept); at < offsets[row + 1] && columns[at] >= first_point; ++at)
        columns[kept++] = columns[at];
    }
    first_point += options.sizes.empty() ? points.dim(-2) : options.sizes[cloud];
  }
  offsets.back() = kept;
  const op::Csr lists{kept, uploaded(padded.device(), DType::int32, {std::ssize(offsets)}, offsets.data()),
                      uploaded(padded.device(), DType::int32, {kept}, columns.data())};
  return {SparseMatrix::from_csr(padded.source_nodes(), lists), padded.layout()};
}

}  // namespace graphdepth

#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "graphdepth/eval/evaluate.hpp"

namespace graphdepth {

struct SourceMetrics {
  std::string source;
  DepthMetrics metrics;
};

/// Each metric source's scores over all ranks. A data set that is not a table of sources is one source.
inline std::vector<SourceMetrics> evaluate_by_source(
    const Dataset& data, Communicator& ranks, const std::function<DepthMetrics(const Dataset&)>& evaluate_shard) {
  std::vector<SourceMetrics> scores;
  for (const std::vector<Index>& members : data.indices_by_source()) {
    if (members.empty() || !data.source(members[0]).is_metric) continue;
    scores.push_back(
        {data.source(members[0]).name, merged_over(ranks, evaluate_shard(shard(data.subset(members), ranks)))});
  }
  return scores;
}

/// Sources count alike, however many images they have.
inline DepthMetrics mean_over_sources(const std::vector<SourceMetrics>& scores) {
  DepthMetrics mean;
  for (const auto& [name, value, count] : DepthMetrics::fields()) {
    Index sources = 0;
    mean.*count = 0;
    for (const auto& [source, metrics] : scores) {
      if (metrics.*count == 0) continue;
      mean.*value += (metrics.*value - mean.*value) / double(++sources);
      mean.*count += metrics.*count;
    }
  }
  return mean;
}

}  // namespace graphdepth

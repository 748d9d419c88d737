#pragma once

namespace graphdepth::cuda {

/// Of `count` ranges that lie end to end from the rising `starts`, the one that holds `item`.
__device__ inline int range_holding(int item, const int* starts, int count) {
  int low = 0;
  for (int high = count; high - low > 1;) {
    const int middle = low + (high - low) / 2;
    (starts[middle] <= item ? low : high) = middle;
  }
  return low;
}

}  // namespace graphdepth::cuda

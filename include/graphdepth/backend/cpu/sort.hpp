#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <utility>

#include "graphdepth/backend/cpu/indexing.hpp"
#include "graphdepth/backend/kernels/sort_key.hpp"

// Each of these writes the positions of the k lowest of `count` keys, in the order of a stable sort.
namespace graphdepth::cpu {

inline constexpr Index max_ranked_keys = 128;

template <class Key>
void find_lowest(const Key* keys, Index count, Index* positions) {
  Key lowest = keys[0];
  for (Index i = 0; i < count; ++i) lowest = std::min(lowest, keys[i]);
  if (count > max_ranked_keys) {
    *positions = std::find(keys, keys + count, lowest) - keys;
    return;
  }
  // In a short row, leaving a search early costs more in misprediction than it saves.
  Key first = Key(count);
  for (Key i = 0; i < Key(count); ++i) first = std::min<Key>(first, i | Key(keys[i] != lowest) << 16);
  *positions = first;
}

/// For a small k, where most keys take one comparison.
template <class Key>
void select_by_insertion(const Key* keys, Index count, Index k, Index* positions) {
  Key bound = 0;
  for (Index i = 0; i < count; ++i) {
    if (i >= k && keys[i] >= bound) continue;
    Index place = std::min(i, k - 1);
    for (; place > 0 && keys[positions[place - 1]] > keys[i]; --place) positions[place] = positions[place - 1];
    positions[place] = i;
    bound = keys[positions[std::min(i, k - 1)]];
  }
}

/// For short rows: counting the keys below each one is quadratic, but it vectorises and has no branch to mispredict.
template <class Key>
void sort_by_ranks(const Key* keys, Index count, Index k, Index* positions) {
  using Keys __attribute__((vector_size(16))) = Key;
  constexpr Index lanes = sizeof(Keys) / sizeof(Key), vectors = 4, block = vectors * lanes;
  Key padded[max_ranked_keys] = {};
  std::copy_n(keys, count, padded);
  std::uint8_t ties[max_ranked_keys] = {};
  for (Index first = 0; first < count; first += block) {
    Keys own[vectors];
    Keys below[vectors] = {};
    std::memcpy(own, padded + first, sizeof own);
    for (Index i = 0; i < count; ++i) {
#pragma GCC unroll 4
      for (Index j = 0; j < vectors; ++j) below[j] -= own[j] > keys[i];
    }
    Key ranks[block];
    std::memcpy(ranks, below, sizeof ranks);
    for (Index j = 0; j < std::min(block, count - first); ++j) {
      const Index place = ranks[j] + ties[ranks[j]]++;
      if (place < k) positions[place] = first + j;
    }
  }
}

/// A radix sort from the lowest byte up, which overwrites the keys.
template <class Key>
void sort_by_bytes(Key* keys, Index count, Index k, Index* positions) {
  const Buffer<Key> spare_keys(count);
  const Buffer<Index> lists(2 * count);
  Key* next_keys = spare_keys.data();
  Index* order = lists.data();
  Index* next_order = order + count;
  std::iota(order, order + count, 0);
  for (unsigned shift = 0; shift < 8 * sizeof(Key); shift += 8) {
    const auto digit = [shift](Key key) { return std::uint8_t((key ^ std::numeric_limits<Key>::min()) >> shift); };
    Index starts[256] = {};
    for (Index i = 0; i < count; ++i) ++starts[digit(keys[i])];
    if (starts[digit(keys[0])] == count) continue;
    std::exclusive_scan(std::begin(starts), std::end(starts), std::begin(starts), Index{0});
    for (Index i = 0; i < count; ++i) {
      const Index place = starts[digit(keys[i])]++;
      next_keys[place] = keys[i];
      next_order[place] = order[i];
    }
    std::swap(keys, next_keys);
    std::swap(order, next_order);
  }
  std::copy_n(order, k, positions);
}

template <class T>
[[gnu::noinline]] void write_sort_keys(const T* __restrict x, Index count, bool descending,
                                       kernels::SortKey<T>* __restrict keys) {
  for (Index i = 0; i < count; ++i) keys[i] = kernels::sort_key(x[i], descending);
}

template <class Key>
[[gnu::noinline]] void argsort_keys(Key* keys, Index count, Index k, Index* positions) {
  if (k == 1) return find_lowest(keys, count, positions);
  if (count <= max_ranked_keys && 16 * k > count) return sort_by_ranks(keys, count, k, positions);
  if (k <= 128 && k * k <= 4 * count) return select_by_insertion(keys, count, k, positions);
  sort_by_bytes(keys, count, k, positions);
}

inline void compute(const op::Argsort& call) {
  const Index count = call.x.dim(1);
  const Index k = call.indices.dim(1);
  auto* const positions = call.indices.data<Index>();
  with_summed_type(call.x.dtype(), [&]<class T>(T) {
    parallel_for(call.x.dim(0), count * (k == 1 ? 2 : 16), [&, x = call.x.data<T>()](Index begin, Index end) {
      const Buffer<kernels::SortKey<T>> keys(count);
      for (Index row = begin; row < end; ++row) {
        write_sort_keys(x + row * count, count, call.descending, keys.data());
        argsort_keys(keys.data(), count, k, positions + row * k);
      }
    });
  });
}

}  // namespace graphdepth::cpu

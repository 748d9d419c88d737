#pragma once

#include "graphdepth/backend/cuda/kernels/tensor_cores.cuh"

// FlashAttention-2 (Dao, 2023) for heads of 64 channels. A warp keeps 16 tokens in its registers while tiles of the
// other side's tokens pass through shared memory, so the scores never reach memory. No sum is atomic.
namespace graphdepth::cuda::flash {

inline constexpr int head_size = int(flash_head_size), head_fragments = head_size / fragment_side;
inline constexpr int tile_tokens = 64;
inline constexpr float scale = 0.125F;                    // 1 / sqrt(head_size)
inline constexpr float scale_log2 = scale * 1.44269504F;  // Scores are in units of ln 2, for `exp2`.

using Rows = Fragment[head_fragments];
using RowSums = Accumulator[head_fragments];
template <class T>
using Tile = SharedTile<T, head_size>;

/// [batch, tokens, heads * head_size], whose rows may have gaps. `blockIdx.y` numbers the heads of the whole batch.
template <class T>
struct Tokens {
  T* data;
  int count, stride, heads;

  explicit Tokens(const View& view)
      : data(view.data<T>()),
        count(int(view.dim(1))),
        stride(int(view.strides()[1])),
        heads(int(view.dim(2) / head_size)) {}

  __device__ T* head() const { return data + (blockIdx.y / heads * count * stride + blockIdx.y % heads * head_size); }

  /// Calls `visit(word, fragment, number)` for this thread's pairs of the 16 tokens from `first` on.
  template <class Visitor>
  __device__ void for_each_word(int first, Visitor visit) const {
    T* const start = head();
#pragma unroll
    for (int i = 0; i < 4 * head_fragments; ++i) {
      const int token = first + Accumulator::row(i % 4 * 2);
      const int channel = i / 4 * fragment_side + Accumulator::column(i % 4 * 2);
      if (token < count) visit(*reinterpret_cast<std::uint32_t*>(start + (token * stride + channel)), i / 4, i % 4);
    }
  }
  __device__ void load(int first, Rows& rows) const {
    for_each_word(first, [&](std::uint32_t word, int i, int number) { rows[i].word[number] = word; });
  }
  __device__ void store(int first, const RowSums& sums) const {
    for_each_word(first, [&](std::uint32_t& word, int i, int number) { word = sums[i].narrowed<T>().word[number]; });
  }
};

/// Calls `visit(first token, a's tile, b's tile)` for each run of `Length` tokens, while the next run loads.
template <int Length, int Threads, class T, class Visitor>
__device__ void stream_tiles(const Tokens<T>& a, const Tokens<T>& b, Visitor visit) {
  constexpr int chunks = head_size / chunk_lanes, rows_at_once = Threads / chunks;
  const Tile<T> shared{static_cast<T*>(ptx::dynamic_shared_memory())};
  const auto tile = [&](int first, int which) { return shared.from_row((first / Length % 2 * 2 + which) * Length); };
  const int chunk = int(threadIdx.x % chunks);
  const T* const a_start = a.head() + chunk * chunk_lanes;
  const T* const b_start = b.head() + chunk * chunk_lanes;
  const auto load = [&](int first) {
#pragma unroll
    for (int top = 0; top < Length; top += rows_at_once) {
      const int row = top + int(threadIdx.x / chunks);
      const int token = first + row;
      if (Length % rows_at_once != 0 && row >= Length) break;
      ptx::cp_async(tile(first, 0).chunk(row, chunk), a_start + token * a.stride, token < a.count);
      ptx::cp_async(tile(first, 1).chunk(row, chunk), b_start + token * b.stride, token < a.count);
    }
    ptx::cp_async_commit();
  };
  load(0);
  for (int first = 0; first < a.count; first += Length) {
    ptx::cp_async_wait<0>();
    __syncthreads();
    if (first + Length < a.count) load(first + Length);
    visit(first, tile(first, 0), tile(first, 1));
  }
}

/// The dot products of `rows` with the tile's 16 tokens from 16 `down` on.
template <class T>
__device__ Accumulator dot_products(const Rows& rows, Tile<T> tile, int down) {
  Accumulator products{};
#pragma unroll
  for (int i = 0; i < head_fragments; ++i) products.add_product<T>(rows[i], tile.right_transposed(down, i));
  return products;
}

/// Adds the same tokens to `sums`, by their weights.
template <class T>
__device__ void add_weighted(RowSums& sums, const Accumulator& weights, Tile<T> tile, int down) {
  const Fragment left = weights.narrowed<T>();
#pragma unroll
  for (int i = 0; i < head_fragments; ++i) sums[i].add_product<T>(left, tile.right(down, i));
}

/// Combines the values of the four threads that share a row.
template <class Combine>
__device__ float row_combine(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(whole_warp, value, 1));
  return combine(value, __shfl_xor_sync(whole_warp, value, 2));
}
__device__ inline float row_sum(float value) {
  return row_combine(value, [](float a, float b) { return a + b; });
}

/// A thread's part of the online softmax of two queries, over the keys so far.
struct OnlineSoftmax {
  RowSums sums{};
  float peak[2] = {-INFINITY, -INFINITY}, total[2] = {};

  __device__ void multiply(const float (&factors)[2]) {
#pragma unroll
    for (int i = 0; i < 8 * head_fragments; ++i) sums[i / 8][i % 8] *= factors[Accumulator::row_half(i)];
  }

  __device__ void raise_peak(const float (&peaks)[2]) {
    float factors[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float raised = fmaxf(peak[half], peaks[half]);
      factors[half] = ptx::exp2(peak[half] - raised);
      total[half] *= factors[half];
      peak[half] = raised;
    }
    multiply(factors);
  }

  /// Only the first `count` of the tile's keys exist.
  template <class T>
  __device__ void add_tile(const Rows& queries, Tile<T> keys, Tile<T> values, int count) {
    constexpr int fragments = tile_tokens / fragment_side;
    Accumulator scores[fragments];
#pragma unroll
    for (int j = 0; j < fragments; ++j) scores[j] = dot_products(queries, keys, j);
    if (count < tile_tokens) {
#pragma unroll
      for (int i = 0; i < 8 * fragments; ++i) {
        if (i / 8 * fragment_side + Accumulator::column(i % 8) >= count) scores[i / 8][i % 8] = -INFINITY;
      }
    }
    float peaks[2] = {-INFINITY, -INFINITY};
#pragma unroll
    for (int i = 0; i < 8 * fragments; ++i)
      peaks[Accumulator::row_half(i)] = fmaxf(peaks[Accumulator::row_half(i)], scores[i / 8][i % 8]);
    for (float& each : peaks) each = scale_log2 * row_combine(each, [](float a, float b) { return fmaxf(a, b); });
    raise_peak(peaks);
#pragma unroll
    for (int j = 0; j < fragments; ++j) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int half = Accumulator::row_half(i);
        total[half] += scores[j][i] = ptx::exp2(fmaf(scores[j][i], scale_log2, -peak[half]));
      }
      add_weighted(sums, scores[j], values, j);
    }
  }

  /// `other` may have seen no key.
  __device__ void merge(const OnlineSoftmax& other) {
    raise_peak(other.peak);
    const float factors[] = {ptx::exp2(other.peak[0] - peak[0]), ptx::exp2(other.peak[1] - peak[1])};
#pragma unroll
    for (int i = 0; i < 8 * head_fragments; ++i)
      sums[i / 8][i % 8] += factors[Accumulator::row_half(i)] * other.sums[i / 8][i % 8];
    for (int half = 0; half < 2; ++half) total[half] += factors[half] * other.total[half];
  }
};

/// `KeySplits` warps share each 16 queries, which fills a GPU with a single image.
template <class T, int QueryWarps, int KeySplits>
struct Forward : BodyDefaults {
  static constexpr int block_queries = QueryWarps * fragment_side, keys_at_once = KeySplits * tile_tokens;
  static constexpr int threads = QueryWarps * KeySplits * warp_threads, min_blocks = KeySplits == 1 ? 384 / threads : 1;
  static constexpr int shared_bytes = 4 * keys_at_once * head_size * 2;

  Tokens<T> query, key, value, y;
  float* logsumexp;

  __device__ void operator()() const {
    const int split = warp_number() / QueryWarps;
    const int first = int(blockIdx.x) * block_queries + warp_number() % QueryWarps * fragment_side;
    Rows queries{};
    query.load(first, queries);
    OnlineSoftmax softmax;
    stream_tiles<keys_at_once, threads>(key, value, [&](int first_key, Tile<T> keys, Tile<T> values) {
      const int skipped = split * tile_tokens;
      const int count = key.count - first_key - skipped;
      if (count > 0 && first < query.count)
        softmax.add_tile(queries, keys.from_row(skipped), values.from_row(skipped), count);
    });
    if constexpr (KeySplits > 1) {
      auto* parts = static_cast<OnlineSoftmax*>(ptx::dynamic_shared_memory()) + threadIdx.x;
      __syncthreads();
      if (split > 0) *parts = softmax;
      __syncthreads();
      if (split > 0) return;
#pragma unroll
      for (int other = 1; other < KeySplits; ++other) softmax.merge(parts[other * QueryWarps * warp_threads]);
    }
    float factors[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float total = row_sum(softmax.total[half]);
      const int token = first + Accumulator::row(2 * half);
      factors[half] = 1 / total;
      if (logsumexp != nullptr && token < query.count && warp_lane() % 4 == 0)
        logsumexp[blockIdx.y * query.count + token] = softmax.peak[half] + log2f(total);
    }
    softmax.multiply(factors);
    y.store(first, softmax.sums);
  }
};

/// What turns a query's scores into weights, and the weights' gradient into the scores'.
struct QueryStatistics {
  float logsumexp, dy_dot_y;
};

/// Both passes of the gradient work out the weights again: first for the queries, then for the keys and values.
template <class T>
struct Backward : BodyDefaults {
  static constexpr int threads = tile_tokens / fragment_side * warp_threads;
  static constexpr int shared_bytes = 4 * tile_tokens * head_size * 2;

  Tokens<T> query, key, value, y, dy, dquery, dkey, dvalue;
  const float* logsumexp;
  QueryStatistics* statistics;  ///< For whole tiles of queries. Those that do not exist get no weight.

  __device__ static int first_token() { return int(blockIdx.x) * tile_tokens + warp_number() * fragment_side; }
  __device__ QueryStatistics* head_statistics() const {
    return statistics + blockIdx.y * ((query.count + tile_tokens - 1) / tile_tokens * tile_tokens);
  }

  /// Turns a score into its weight, and that weight's gradient into the score's.
  __device__ static void softmax_backward(float& score, float& gradient, QueryStatistics of_query) {
    score = ptx::exp2(fmaf(score, scale_log2, -of_query.logsumexp));
    gradient = score * scale * (gradient - of_query.dy_dot_y);
  }
};

template <class T>
struct QueryGradient : Backward<T> {
  __device__ void operator()() const {
    const int first = this->first_token();
    Rows queries{};
    Rows gradients{};
    this->query.load(first, queries);
    this->dy.load(first, gradients);
    QueryStatistics statistics[2];
    write_statistics(first, gradients, statistics);
    RowSums dqueries{};
    stream_tiles<tile_tokens, Backward<T>::threads>(this->key, this->value, [&](int top, Tile<T> keys, Tile<T> values) {
      if (first >= this->query.count) return;
#pragma unroll
      for (int j = 0; j < tile_tokens / fragment_side; ++j) {
        const int count = this->key.count - top - j * fragment_side;
        Accumulator scores = dot_products(queries, keys, j);
        Accumulator dscores = dot_products(gradients, values, j);
#pragma unroll
        for (int i = 0; i < 8; ++i) {
          this->softmax_backward(scores[i], dscores[i], statistics[Accumulator::row_half(i)]);
          if (Accumulator::column(i) >= count) dscores[i] = 0;
        }
        add_weighted(dqueries, dscores, keys, j);
      }
    });
    this->dquery.store(first, dqueries);
  }

  __device__ void write_statistics(int first, const Rows& gradients, QueryStatistics (&statistics)[2]) const {
    Rows results{};
    this->y.load(first, results);
    float products[2] = {};
#pragma unroll
    for (int j = 0; j < head_fragments; ++j) {
      const auto left = Typed<T>::widened(from_bits<Pack<T, 8>>(gradients[j]));
      const auto right = Typed<T>::widened(from_bits<Pack<T, 8>>(results[j]));
#pragma unroll
      for (int i = 0; i < 8; ++i) products[Accumulator::row_half(i)] += left[i] * right[i];
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int token = first + Accumulator::row(2 * half);
      const int count = this->query.count;
      statistics[half] = {token < count ? this->logsumexp[blockIdx.y * count + token] : INFINITY,
                          row_sum(products[half])};
      if (warp_lane() % 4 == 0) this->head_statistics()[token] = statistics[half];
    }
  }
};

template <class T>
struct KeyValueGradient : Backward<T> {
  __device__ void operator()() const {
    const int first = this->first_token();
    Rows keys{};
    Rows values{};
    this->key.load(first, keys);
    this->value.load(first, values);
    const QueryStatistics* statistics = this->head_statistics() + Accumulator::column(0);
    RowSums dkeys{};
    RowSums dvalues{};
    stream_tiles<tile_tokens, Backward<T>::threads>(this->query, this->dy, [&](int top, Tile<T> queries, Tile<T> dy) {
      if (first >= this->key.count) return;
#pragma unroll 1
      for (int j = 0; j < tile_tokens / fragment_side; ++j) {
        const Pack<QueryStatistics, 2> pairs[] = {load_pack<2>(statistics + top + j * fragment_side),
                                                  load_pack<2>(statistics + top + j * fragment_side + 8)};
        Accumulator scores = dot_products(keys, queries, j);
        Accumulator dscores = dot_products(values, dy, j);
#pragma unroll
        for (int i = 0; i < 8; ++i) this->softmax_backward(scores[i], dscores[i], pairs[i / 4][i % 2]);
        add_weighted(dvalues, scores, dy, j);
        add_weighted(dkeys, dscores, queries, j);
      }
    });
    this->dkey.store(first, dkeys);
    this->dvalue.store(first, dvalues);
  }
};

}  // namespace graphdepth::cuda::flash

namespace graphdepth::cuda {

void run_flash_attention(Queue& queue, const op::Attention& call, Index multiprocessors) {
  const Index heads = call.query.dim(0) * call.heads;
  with_16_bit_type(call.y.dtype(), [&](auto element) {
    using T = decltype(element);
    using Tokens = flash::Tokens<T>;
    const auto blocks = [&](Index queries) { return ceil_div(call.query.dim(1), queries); };
    const auto run_as = [&](auto type) {
      using Body = typename decltype(type)::type;
      const Body body{
          {}, Tokens(call.query), Tokens(call.key), Tokens(call.value), Tokens(call.y), call.logsumexp.data<float>()};
      launch(queue, body, blocks(Body::block_queries), heads);
    };
    using Split = flash::Forward<T, 4, 2>;
    if (blocks(Split::block_queries) * heads <= multiprocessors) return run_as(std::type_identity<Split>{});
    run_as(std::type_identity<flash::Forward<T, 4, 1>>{});
  });
}

void run_flash_attention(Queue& queue, const op::AttentionGradient& call) {
  const Index heads = call.query.dim(0) * call.heads;
  const Index query_tiles = ceil_div(call.query.dim(1), flash::tile_tokens);
  const auto statistics =
      call.y.device().memory().allocate(heads * query_tiles * flash::tile_tokens * sizeof(flash::QueryStatistics));
  with_16_bit_type(call.y.dtype(), [&](auto element) {
    using T = decltype(element);
    using Tokens = flash::Tokens<T>;
    const flash::Backward<T> operands{{},
                                      Tokens(call.query),
                                      Tokens(call.key),
                                      Tokens(call.value),
                                      Tokens(call.y),
                                      Tokens(call.dy),
                                      Tokens(call.dquery),
                                      Tokens(call.dkey),
                                      Tokens(call.dvalue),
                                      call.logsumexp.data<float>(),
                                      static_cast<flash::QueryStatistics*>(statistics.get())};
    launch(queue, flash::QueryGradient<T>{operands}, query_tiles, heads);
    launch(queue, flash::KeyValueGradient<T>{operands}, ceil_div(call.key.dim(1), flash::tile_tokens), heads);
  });
}

}  // namespace graphdepth::cuda

#pragma once

#include <utility>

#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/pixels.cuh"
#include "graphdepth/backend/cuda/kernels/tensor_cores.cuh"

// Convolution as the GEMM y [m, n] = im2col(x) [m, k] weight' [k, n], with a fused epilogue. At batch 1 a layer takes
// microseconds, so what counts is to fill the GPU with one wave and to start while the layer before still runs.
namespace graphdepth::cuda {

struct GemmOperands {
  struct Axis {
    int size, stride, padding, dilation;
    explicit Axis(const WindowAxis& slide)
        : size(int(slide.size)),
          stride(int(slide.stride)),
          padding(int(slide.padding)),
          dilation(int(slide.dilation)) {}
  };
  const void *x, *weight, *bias, *residual;
  void* y;
  Pixels inputs, outputs;
  Axis down, across;
  int m, n, k;
  bool relu, gelu;
  float* partials;
  unsigned* arrivals;
};

template <class T, int Tile>
struct ImplicitGemm : GemmOperands, BodyDefaults {
  static constexpr int tile_m = gemm_tiles[Tile].m, tile_n = gemm_tiles[Tile].n, tile_k = gemm_tiles[Tile].k;
  static constexpr int warps_m = gemm_tiles[Tile].warps_m, warps_n = gemm_tiles[Tile].warps_n;
  static constexpr int warps_k = block_threads / warp_threads / (warps_m * warps_n), stages = gemm_tiles[Tile].stages;
  static constexpr int fragments_m = tile_m / warps_m / fragment_side, fragments_n = tile_n / warps_n / fragment_side;
  static constexpr int stage_rows = tile_m + tile_n;
  static constexpr int sums_stride = tile_n + 8;  // against bank conflicts

  static constexpr int shared_bytes = std::max(stages * stage_rows * tile_k * 2, warps_k * tile_m * sums_stride * 4);
  static constexpr int min_blocks = tile_m * tile_n >= 128 * 64 ? 1 : 2;  // Large tiles need over 128 registers.
  static constexpr bool has_prologue = true;

  using Stage = SharedTile<T, tile_k>;
  using Sums = Accumulator[fragments_m][fragments_n];
  using Floats = typename Typed<T>::Floats;

  /// One thread's chunks of successive tiles of both factors. They are in one column of k, and so of one tap.
  class Loader {
   public:
    __device__ Loader(const GemmOperands& gemm, int first_m, int first_n, int first_k)
        : gemm_(gemm), first_n_(first_n + row()), k_(first_k + chunk() * chunk_lanes) {
      const int tap = k_ / gemm.inputs.channels;
      channel_ = k_ % gemm.inputs.channels;
      tap_y_ = tap / gemm.across.size;
      tap_x_ = tap % gemm.across.size;
#pragma unroll
      for (int pass = 0; pass < passes_m; ++pass) {
        const int at = first_m + pass * rows_at_once + row();
        const Pixel pixel = gemm.outputs.pixel(at < gemm.m ? at : gemm.m - 1);
        top_[pass] = pixel.y * gemm.down.stride - gemm.down.padding;
        left_[pass] = pixel.x * gemm.across.stride - gemm.across.padding;
        corner_[pass] = gemm.inputs.offset(pixel.image, top_[pass], left_[pass], 0);
      }
    }

    __device__ void load_next(Stage stage) {
      const Pixels& map = gemm_.inputs;
      const int below = tap_y_ * gemm_.down.dilation;
      const int right = tap_x_ * gemm_.across.dilation;
      const T* tap = static_cast<const T*>(gemm_.x) + map.offset(0, below, right, channel_);
      T* to = stage.chunk(row(), chunk());
#pragma unroll
      for (int pass = 0; pass < passes_m; ++pass, to += rows_at_once * tile_k) {
        const bool inside =
            unsigned(top_[pass] + below) < unsigned(map.height) && unsigned(left_[pass] + right) < unsigned(map.width);
        ptx::cp_async(to, tap + corner_[pass], inside && k_ < gemm_.k);
      }
#pragma unroll
      for (int pass = 0; pass < tile_n / rows_at_once; ++pass, to += rows_at_once * tile_k) {
        const int output = first_n_ + pass * rows_at_once;
        ptx::cp_async(to, static_cast<const T*>(gemm_.weight) + (output * gemm_.k + k_),
                      output < gemm_.n && k_ < gemm_.k);
      }
      k_ += tile_k;
      for (channel_ += tile_k; channel_ >= map.channels; channel_ -= map.channels) {
        if (++tap_x_ == gemm_.across.size) tap_x_ = 0, ++tap_y_;
      }
    }

   private:
    static constexpr int chunks = tile_k / chunk_lanes, rows_at_once = block_threads / chunks;
    static constexpr int passes_m = tile_m / rows_at_once;
    static_assert(tile_m % rows_at_once == 0 && tile_n % rows_at_once == 0);
    __device__ static int row() { return int(threadIdx.x / chunks); }
    __device__ static int chunk() { return int(threadIdx.x % chunks); }

    const GemmOperands& gemm_;
    int first_n_, k_, channel_, tap_y_, tap_x_;
    int top_[passes_m], left_[passes_m], corner_[passes_m];
  };

  __device__ static int warp_n() { return warp_number() % warps_n; }
  __device__ static int warp_m() { return warp_number() / warps_n % warps_m; }
  __device__ static int warp_k() { return warp_number() / (warps_n * warps_m); }

  __device__ static Stage stage(int number) {
    return Stage{static_cast<T*>(ptx::dynamic_shared_memory())}.from_row(number * stage_rows);
  }

  __device__ void operator()() const {
    const unsigned tiles_n = unsigned(n + tile_n - 1) / tile_n;
    const int first_m = int(blockIdx.x / tiles_n) * tile_m;
    const int first_n = int(blockIdx.x % tiles_n) * tile_n;
    const unsigned all_steps = unsigned(k + tile_k - 1) / tile_k;
    const int first_step = int(all_steps * blockIdx.y / gridDim.y);
    const int steps = int(all_steps * (blockIdx.y + 1) / gridDim.y) - first_step;
    Loader loader(*this, first_m, first_n, first_step * tile_k);
    prefetch_weights();
    ptx::wait_for_previous_kernel();

#pragma unroll
    for (int step = 0; step < stages - 1; ++step) {
      if (step < steps) loader.load_next(stage(step));
      ptx::cp_async_commit();
    }
    Sums sums{};
    for (int step = 0, ready = 0, free = stages - 1; step < steps; ++step) {
      ptx::cp_async_wait<stages - 2>();
      __syncthreads();
      if (step + stages - 1 < steps) loader.load_next(stage(free));
      ptx::cp_async_commit();
      multiply(stage(ready), sums);
      free = ready;
      ready = ready + 1 < stages ? ready + 1 : 0;
    }
    finish(sums, first_m, first_n);
  }

  /// A model's weights outgrow the L2 cache, so the grid fetches them while it waits for its input.
  __device__ void prefetch_weights() const {
    constexpr int line = 128 / sizeof(T);
    const unsigned thread = (threadIdx.x * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    for (unsigned at = thread; at < unsigned(n * k) / line; at += gridDim.x * gridDim.y * block_threads)
      ptx::prefetch_l2(static_cast<const T*>(weight) + at * line);
  }

  __device__ static void multiply(Stage factors, Sums& sums) {
    const Stage rows = factors.from_row(warp_m() * fragments_m * fragment_side);
    const Stage columns = factors.from_row(tile_m + warp_n() * fragments_n * fragment_side);
#pragma unroll
    for (int step = 0; step < tile_k / fragment_side / warps_k; ++step) {
      const int k_step = step * warps_k + warp_k();
      Fragment right[fragments_n];
#pragma unroll
      for (int j = 0; j < fragments_n; ++j) right[j] = columns.right_transposed(j, k_step);
#pragma unroll
      for (int i = 0; i < fragments_m; ++i) {
        const Fragment left = rows.left(i, k_step);
#pragma unroll
        for (int j = 0; j < fragments_n; ++j) sums[i][j].template add_product<T>(left, right[j]);
      }
    }
  }

  /// Leaves a table [tile_m, sums_stride] for each of `warps_k` in shared memory, where it can be read by rows.
  __device__ static const float* stage_sums(const Sums& sums) {
    auto* tables = static_cast<float*>(ptx::dynamic_shared_memory());
    float* corner = tables + (warp_k() * tile_m + warp_m() * fragments_m * fragment_side) * sums_stride +
                    warp_n() * fragments_n * fragment_side;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < fragments_m; ++i) {
#pragma unroll
      for (int j = 0; j < fragments_n; ++j) {
#pragma unroll
        for (int at = 0; at < 8; at += 2) {
          store_pack<2>(corner + ((i * fragment_side + Accumulator::row(at)) * sums_stride + j * fragment_side +
                                  Accumulator::column(at)),
                        {{sums[i][j][at], sums[i][j][at + 1]}});
        }
      }
    }
    __syncthreads();
    return tables;
  }

  /// Adds up the parts of k in a fixed order, and applies the epilogue. A thread keeps to one pack of columns.
  __device__ void finish(const Sums& sums, int first_m, int first_n) const {
    constexpr int packs = tile_n / chunk_lanes, rows_at_once = block_threads / packs;
    constexpr int passes = (tile_m + rows_at_once - 1) / rows_at_once;
    const int column = int(threadIdx.x % packs) * chunk_lanes;
    const int rows = first_n + column >= n ? 0 : m - first_m < tile_m ? m - first_m : tile_m;
    const auto for_each_row = [&](auto visit) {
#pragma unroll
      for (int pass = 0; pass < passes; ++pass) {
        const int row = pass * rows_at_once + int(threadIdx.x / packs);
        if (row < rows) visit(pass, row);
      }
    };
    const auto in_y = [&](int row) { return (first_m + row) * n + first_n + column; };

    // These loads overlap the exchange of the sums.
    Words<16> biases{};
    Words<16> residuals[passes]{};
    const auto words_at = [](const void* array, int at) {
      return *reinterpret_cast<const Words<16>*>(static_cast<const T*>(array) + at);
    };
    if (bias != nullptr && rows > 0) biases = words_at(bias, first_n + column);
    if (residual != nullptr) for_each_row([&](int pass, int row) { residuals[pass] = words_at(residual, in_y(row)); });

    const float* tables = stage_sums(sums) + column;
    Floats totals[passes]{};
    for_each_row([&](int pass, int row) {
#pragma unroll
      for (int part = 0; part < warps_k; ++part)
        totals[pass] += load_pack<chunk_lanes>(tables + (part * tile_m + row) * sums_stride);
    });
    if (gridDim.y > 1) {
      float* parts = partials + (blockIdx.x * gridDim.y * tile_m * tile_n + column);
      for_each_row([&](int pass, int row) {
        store_pack(parts + (blockIdx.y * tile_m + row) * tile_n, totals[pass]);
        totals[pass] = {};
      });
      if (!arrived_last(arrivals)) return;
      for (unsigned split = 0; split < gridDim.y; ++split) {
        for_each_row([&](int pass, int row) {
          totals[pass] += load_pack<chunk_lanes>(parts + (split * tile_m + row) * tile_n);
        });
      }
    }
    for_each_row([&](int pass, int row) {
      Floats values = totals[pass];
      values += Typed<T>::widened(from_bits<Pack<T, chunk_lanes>>(biases));
      values += Typed<T>::widened(from_bits<Pack<T, chunk_lanes>>(residuals[pass]));
      if (relu) {
        for (float& value : values.lane) value = element::relu(value);
      } else if (gelu) {
#pragma unroll
        for (float& value : values.lane) value *= element::normal_cdf(value);
      }
      Typed<T>{}.store(y, in_y(row), values);
    });
  }
};

template <int Tile = 0>
void launch_implicit_gemm(Queue& queue, const op::Conv2d& call, GemmTiling tiling) {
  if constexpr (Tile + 1 < std::size(gemm_tiles)) {
    if (tiling.tile != Tile) return launch_implicit_gemm<Tile + 1>(queue, call, tiling);
  }
  constexpr GemmTile tile = gemm_tiles[Tile];
  const Index tiles = ceil_div(call.y.rows(), tile.m) * ceil_div(call.y.dim(3), tile.n);
  const Index partial_bytes = tiles * tiling.splits * tile.m * tile.n * sizeof(float);
  const auto partials = tiling.splits > 1 ? call.y.device().memory().allocate(partial_bytes) : nullptr;
  const GemmOperands operands{call.x.data(),
                              call.weight.data(),
                              call.bias.data(),
                              call.residual.data(),
                              call.y.data(),
                              Pixels(call.x),
                              Pixels(call.y),
                              GemmOperands::Axis(call.window.rows),
                              GemmOperands::Axis(call.window.columns),
                              int(call.y.rows()),
                              int(call.y.dim(3)),
                              int(call.weight.shape().elements(1)),
                              call.relu,
                              call.gelu,
                              static_cast<float*>(partials.get()),
                              queue.counters()};
  with_16_bit_type(call.y.dtype(), [&](auto element) {
    launch(queue, ImplicitGemm<decltype(element), Tile>{operands, {}}, tiles, tiling.splits);
  });
}

void convolve_by_implicit_gemm(Queue& queue, const op::Conv2d& call, GemmTiling tiling) {
  launch_implicit_gemm(queue, call, tiling);
}

struct PadChannels {
  const std::uint16_t* x;
  std::uint16_t* y;
  int channels;

  __device__ void operator()(int row) const {
    Pack<std::uint16_t, chunk_lanes> padded;
#pragma unroll
    for (int i = 0; i < chunk_lanes; ++i) padded[i] = i < channels ? x[row * channels + i] : 0;
    store_pack(y + Index{row} * chunk_lanes, padded);
  }
};

View pad_channels(Queue& queue, const View& x) {
  View y = View::allocate(x.device(), x.dtype(), x.shape().with(-1, chunk_lanes));
  thread_each(queue, x.rows(), PadChannels{x.data<std::uint16_t>(), y.data<std::uint16_t>(), int(x.dim(-1))});
  return y;
}

}  // namespace graphdepth::cuda

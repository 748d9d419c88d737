#pragma once

#include "graphdepth/backend/cuda/gemm_tiles.hpp"
#include "graphdepth/backend/cuda/queue.hpp"
#include "graphdepth/ops/list.hpp"

/// The launchers of our own kernels, which kernels.cuh defines. No operand has 2^31 elements or more.
namespace graphdepth::cuda {

// Those that GpuBackend sends to a library have no definition.
#define GRAPHDEPTH_DECLARE_LAUNCHER(Name) void run(Queue& queue, const op::Name& call);
GRAPHDEPTH_INFERENCE_OPERATIONS(GRAPHDEPTH_DECLARE_LAUNCHER)
GRAPHDEPTH_TRAINING_OPERATIONS(GRAPHDEPTH_DECLARE_LAUNCHER)
#undef GRAPHDEPTH_DECLARE_LAUNCHER

/// To ask the driver whether it can run them.
const void* any_kernel();

// These need `Properties::has_mma`, a 16-bit type, and operands that start on 16 bytes.

inline constexpr Index flash_head_size = 64;
void run_flash_attention(Queue& queue, const op::Attention& call, Index multiprocessors);
void run_flash_attention(Queue& queue, const op::AttentionGradient& call);

/// The channels of the input and of the output must be multiples of this.
inline constexpr Index gemm_channels = 8;
void convolve_by_implicit_gemm(Queue& queue, const op::Conv2d& call, GemmTiling tiling);
/// With zeros, from fewer channels up to `gemm_channels`.
View pad_channels(Queue& queue, const View& x);

/// A 1x1 convolution with stride 1 as one dot product for each output element.
void convolve_by_dot_products(Queue& queue, const op::Conv2d& call);

/// The squared length of each row of x, as float32.
void write_squared_lengths(Queue& queue, const View& x, const View& lengths);

/// Some pixels of some images, the queries, against every pixel of their image.
struct PixelPairs {
  View products;  ///< float32 [images, queries, pixels]: the dot products of their features
  View lengths;   ///< Squared, of every pixel of the batch.
  Index first_image, first_query;
  float error_bound;  ///< How far |a|^2 + |b|^2 - 2 a.b can be off, as a fraction of |a|^2 + |b|^2.
};

/// Writes the queries' lists.
void keep_nearest(Queue& queue, const op::NearestNeighbours& call, const PixelPairs& pairs);

}  // namespace graphdepth::cuda

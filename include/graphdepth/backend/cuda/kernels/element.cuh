#pragma once

#include <cmath>

#include "graphdepth/backend/kernels/adam.hpp"
#include "graphdepth/ops/elementwise.hpp"

/// The shared element logic, one float at a time.
namespace graphdepth::cuda::element {

using Real = float;
using Value = float;

#define GRAPHDEPTH_ELEMENT __device__ inline
GRAPHDEPTH_ELEMENT float splat(float x) { return x; }
GRAPHDEPTH_ELEMENT float abs(float x) { return fabsf(x); }
GRAPHDEPTH_ELEMENT float sqrt(float x) { return sqrtf(x); }
GRAPHDEPTH_ELEMENT float exp(float x) { return expf(x); }
GRAPHDEPTH_ELEMENT float log(float x) { return logf(x); }
GRAPHDEPTH_ELEMENT float expm1(float x) { return expm1f(x); }
GRAPHDEPTH_ELEMENT float log1p(float x) { return log1pf(x); }
// Out of line, since their reduction of large arguments is long.
[[gnu::noinline]] GRAPHDEPTH_ELEMENT float sin(float x) { return sinf(x); }
[[gnu::noinline]] GRAPHDEPTH_ELEMENT float cos(float x) { return cosf(x); }
GRAPHDEPTH_ELEMENT float erf(float x) { return erff(x); }
GRAPHDEPTH_ELEMENT float tanh(float x) { return tanhf(x); }
GRAPHDEPTH_ELEMENT float pow(float x, float power) { return powf(x, power); }
GRAPHDEPTH_ELEMENT bool finite(float x) { return is_finite(x); }
GRAPHDEPTH_ELEMENT bool nan(float x) { return is_nan(x); }
#include "graphdepth/backend/kernels/elements.inl"
#undef GRAPHDEPTH_ELEMENT

}  // namespace graphdepth::cuda::element

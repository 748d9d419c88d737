#pragma once

#include "graphdepth/backend/cuda/kernels/element.cuh"
#include "graphdepth/backend/cuda/kernels/launch.cuh"
#include "graphdepth/backend/kernels/convert.hpp"

// Copy and Map, whose operands have any strides.
namespace graphdepth::cuda {

/// N operands of one shape, as rows of channels. Axes that every operand walks as one are merged, and so cost nothing.
template <int N>
struct Strided {
  int rank = 0;
  unsigned sizes[Shape::max_rank] = {1};  ///< Innermost first.
  Index strides[N][Shape::max_rank] = {};

  /// The first view is the output. Any other may be absent.
  explicit Strided(const View (&views)[N]) {
    for (int axis = views[0].rank() - 1; axis >= 0; --axis) {
      if (views[0].dim(axis) == 1) continue;
      const auto stride_of = [&](int i) { return views[i] ? views[i].strides()[axis] : 0; };
      bool continues = rank > 0;
      for (int i = 0; i < N && continues; ++i) continues = stride_of(i) == strides[i][rank - 1] * sizes[rank - 1];
      if (!continues) {
        for (int i = 0; i < N; ++i) strides[i][rank] = stride_of(i);
        sizes[rank++] = 1;
      }
      sizes[rank - 1] *= unsigned(views[0].dim(axis));
    }
  }

  Index channels() const { return sizes[0]; }

  /// Whether each operand's rows are whole aligned packs or, for an input, repeat one element.
  bool in_packs(const View (&views)[N], Index lanes) const {
    bool packs = channels() % lanes == 0;
    for (int i = 0; i < N; ++i) {
      if (i > 0 && strides[i][0] == 0) continue;
      packs &= strides[i][0] == 1 && starts_on_pack(views[i], lanes);
      for (int axis = 1; axis < rank; ++axis) packs &= strides[i][axis] % lanes == 0;
    }
    return packs;
  }

  __device__ Pack<Index, N> offsets(unsigned row, int channel) const {
    Pack<Index, N> at;
    for (int i = 0; i < N; ++i) at[i] = channel * strides[i][0];
    for (int axis = 1; axis < rank; row /= sizes[axis++]) {
      for (int i = 0; i < N; ++i) at[i] += row % sizes[axis] * strides[i][axis];
    }
    return at;
  }

  template <class Format>
  __device__ typename Format::Floats load(Format format, int operand, const void* array, Index at) const {
    if (array == nullptr) return {};
    return strides[operand][0] == 0 ? Format::Floats::filled(format.load_one(array, at)) : format.load(array, at);
  }
};

struct Map {
  Strided<4> layout;
  void* y;
  const void *a, *b, *c;
  ElementwiseOp function;
  float p, q;

  template <class Format>
  __device__ void operator()(Format format, int channel, Steps rows) const {
    for (const int row : rows) {
      const auto at = layout.offsets(row, channel);
      auto values = layout.load(format, 1, a, at[1]);
      const auto second = layout.load(format, 2, b, at[2]);
      const auto third = layout.load(format, 3, c, at[3]);
#pragma unroll
      for (int i = 0; i < Format::lanes; ++i)
        values[i] = element::apply(function, values[i], second[i], third[i], p, q);
      format.store(y, at[0], values);
    }
  }
};

void run(Queue& queue, const op::Elementwise& call) {
  const View views[] = {call.y, call.a, call.b, call.c};
  const Strided<4> layout(views);
  const Packing packing{call.y.dtype(), layout.in_packs(views, widest_access / size_of(call.y.dtype()))};
  for_each_channel_pack(queue, packing, call.y.size() / layout.channels(), layout.channels(),
                        Map{layout, call.y.data(), call.a.data(), call.b.data(), call.c.data(), call.function,
                            float(call.p), float(call.q)});
}

struct Copy {
  using Packs = Untyped<8>;
  Strided<2> layout;
  void* y;
  const void* x;
  DType to, from;

  /// Between the three floating types that the GPU computes in.
  __device__ void operator()(Packs /*format*/, int channel, Steps rows) const {
    for (const int row : rows) {
      const auto at = layout.offsets(row, channel);
      Packs{to}.store(y, at[0], layout.load(Packs{from}, 1, x, at[1]));
    }
  }

  __device__ void operator()(SingleFloats /*format*/, int channel, Steps rows) const {
    for (const int row : rows) {
      const auto at = layout.offsets(row, channel);
      with_elements(x, from, [&](const auto* source) {
        with_elements(y, to, [&](auto* target) { assign(target[at[0]], source[at[1]]); });
      });
    }
  }

  template <class To, class From>
  __device__ static void assign(To& target, From value) {
    target = kernels::convert<To>(value);
  }

  template <class Visitor>
  __device__ static void with_elements(const void* data, DType type, Visitor visit) {
    void* array = const_cast<void*>(data);
    switch (type) {
      case DType::float32: return visit(static_cast<float*>(array));
      case DType::float64: return visit(static_cast<double*>(array));
      case DType::float16: return visit(static_cast<Half*>(array));
      case DType::bfloat16: return visit(static_cast<BFloat16*>(array));
      case DType::int32: return visit(static_cast<std::int32_t*>(array));
      case DType::int64: return visit(static_cast<std::int64_t*>(array));
      case DType::uint8: return visit(static_cast<std::uint8_t*>(array));
      case DType::boolean: return visit(static_cast<bool*>(array));
    }
  }
};

void run(Queue& queue, const op::Copy& call) {
  const View views[] = {call.y, call.x};
  const Copy job{Strided<2>(views), call.y.data(), call.x.data(), call.y.dtype(), call.x.dtype()};
  const Index channels = job.layout.channels();
  const auto fits_float = [](DType type) { return is_floating(type) && type != DType::float64; };
  if (fits_float(job.to) && fits_float(job.from) && job.layout.in_packs(views, Copy::Packs::lanes)) {
    for_each_channel_pack(queue, Copy::Packs{}, call.y.size() / channels, channels, job);
  } else {
    for_each_channel_pack(queue, SingleFloats{}, call.y.size() / channels, channels, job);
  }
}

}  // namespace graphdepth::cuda

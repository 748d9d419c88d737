#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>
#include <initializer_list>

#include "graphdepth/core/view.hpp"

// Kernels compute in float. A format loads and stores a pack of neighbouring elements, in one access where it can.
namespace graphdepth::cuda {

inline constexpr int widest_access = 16;  // bytes

template <class T, int N>
struct Pack {
  T lane[N];

  __device__ T& operator[](int i) { return lane[i]; }
  __device__ const T& operator[](int i) const { return lane[i]; }

  __device__ void operator+=(const Pack& other) {
    for (int i = 0; i < N; ++i) lane[i] += other[i];
  }

  __device__ static Pack filled(const T& value) {
    Pack pack;
    for (T& each : pack.lane) each = value;
    return pack;
  }
};

/// A pack as whole words, which is what makes the compiler move it in one piece.
template <int Bytes>
struct alignas(Bytes < widest_access ? Bytes : widest_access) Words {
  std::uint32_t word[Bytes / 4];
};

template <int N, class T>
__device__ Pack<T, N> load_pack(const T* address) {
  if constexpr (N == 1) {
    return {{*address}};
  } else {
    const auto words = *reinterpret_cast<const Words<N * sizeof(T)>*>(address);
    return from_bits<Pack<T, N>>(words);
  }
}

template <int N, class T>
__device__ void store_pack(T* address, const Pack<T, N>& pack) {
  if constexpr (N == 1) {
    *address = pack[0];
  } else {
    *reinterpret_cast<Words<N * sizeof(T)>*>(address) = from_bits<Words<N * sizeof(T)>>(pack);
  }
}

// NVIDIA's conversions are one instruction each, where those of scalar.hpp are a dozen.
__device__ inline float widen(float value) { return value; }
__device__ inline float widen(Half value) { return __half2float(__ushort_as_half(value.bits)); }
__device__ inline float widen(BFloat16 value) { return value; }
__device__ inline void narrow(float value, float& to) { to = value; }
__device__ inline void narrow(float value, Half& to) { to.bits = __half_as_ushort(__float2half_rn(value)); }
__device__ inline void narrow(float value, BFloat16& to) { to.bits = __bfloat16_as_ushort(__float2bfloat16_rn(value)); }
template <class T>
__device__ std::uint32_t narrow_pair(float first, float second) {
  if constexpr (std::is_same_v<T, Half>) {
    return from_bits<std::uint32_t>(__half2_raw(__floats2half2_rn(first, second)));
  } else {
    return from_bits<std::uint32_t>(__nv_bfloat162_raw(__floats2bfloat162_rn(first, second)));
  }
}

/// Elements of type T, N at a time.
template <class T, int N = widest_access / sizeof(T)>
struct Typed {
  static constexpr int lanes = N;
  using Floats = Pack<float, N>;

  __device__ static Floats widened(const Pack<T, N>& stored) {
    Floats values;
    for (int i = 0; i < N; ++i) values[i] = widen(stored[i]);
    return values;
  }
  __device__ static Pack<T, N> narrowed(const Floats& values) {
    Pack<T, N> stored;
    if constexpr (sizeof(T) == 2 && N % 2 == 0) {
      Words<2 * N> pairs;
      for (int i = 0; i < N; i += 2) pairs.word[i / 2] = narrow_pair<T>(values[i], values[i + 1]);
      stored = from_bits<Pack<T, N>>(pairs);
    } else {
      for (int i = 0; i < N; ++i) narrow(values[i], stored[i]);
    }
    return stored;
  }

  __device__ Floats load(const void* array, Index at) const {
    return widened(load_pack<N>(static_cast<const T*>(array) + at));
  }
  __device__ float load_one(const void* array, Index at) const { return widen(static_cast<const T*>(array)[at]); }

  __device__ void store(void* array, Index at, const Floats& values) const {
    store_pack(static_cast<T*>(array) + at, narrowed(values));
  }
};

/// The same with the type known only at run time, so that one kernel serves all three.
template <int N>
struct Untyped {
  static constexpr int lanes = N;
  using Floats = Pack<float, N>;
  DType type;

  __device__ Floats load(const void* array, Index at) const {
    if (type == DType::float32) return Typed<float, N>{}.load(array, at);
    return type == DType::float16 ? Typed<Half, N>{}.load(array, at) : Typed<BFloat16, N>{}.load(array, at);
  }
  __device__ float load_one(const void* array, Index at) const { return Untyped<1>{type}.load(array, at)[0]; }

  __device__ void store(void* array, Index at, const Floats& values) const {
    if (type == DType::float32) return Typed<float, N>{}.store(array, at, values);
    return type == DType::float16 ? Typed<Half, N>{}.store(array, at, values)
                                  : Typed<BFloat16, N>{}.store(array, at, values);
  }
};

using SingleFloats = Typed<float, 1>;

/// Whether a view is absent, or starts where a pack of `lanes` may.
inline bool starts_on_pack(const View& view, Index lanes) {
  if (!view) return true;
  const Index bytes = lanes * size_of(view.dtype());
  return reinterpret_cast<std::uintptr_t>(view.data()) % (bytes < widest_access ? bytes : widest_access) == 0;
}

/// The choice of a format: whole packs, or else single elements.
struct Packing {
  DType type;
  bool whole_packs;

  /// For contiguous views that a kernel walks along their last axis. The first gives the type.
  static Packing of(std::initializer_list<View> views) {
    Packing packing{views.begin()->dtype(), true};
    const Index lanes = widest_access / size_of(packing.type);
    for (const View& view : views)
      packing.whole_packs &= starts_on_pack(view, lanes) && (!view || view.dim(-1) % lanes == 0);
    return packing;
  }
};

/// Calls `visitor` with the format that a Packing chooses, or with the one given.
template <class Choice, class Visitor>
void with_format(const Choice& choice, const Visitor& visitor) {
  if constexpr (!std::is_same_v<Choice, Packing>) {
    visitor(choice);
  } else if (!choice.whole_packs) {
    visitor(Untyped<1>{choice.type});
  } else if (choice.type == DType::float32) {
    visitor(Typed<float>{});
  } else if (choice.type == DType::float16) {
    visitor(Typed<Half>{});
  } else {
    visitor(Typed<BFloat16>{});
  }
}

}  // namespace graphdepth::cuda

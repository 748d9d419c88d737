#pragma once

#include "graphdepth/backend/cuda/kernels/formats.cuh"

// The PTX instructions that CUDA C++ has no function for. The hosted tests define them from the PTX manual instead.
#ifdef __CUDACC__

// Only code for sm_80 or later is ever asked to run these.
#if __CUDA_ARCH__ >= 800
#define GRAPHDEPTH_SM80_ASM asm volatile
#else
#define GRAPHDEPTH_SM80_ASM(...) __trap()
#endif

namespace graphdepth::cuda::ptx {

__device__ inline void* dynamic_shared_memory() {
  extern __shared__ __align__(128) unsigned char memory[];
  return memory;
}

/// Programmatic dependent launch: waits for the previous kernel's writes, then lets the next kernel's blocks start.
__device__ inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

__device__ inline void prefetch_l2(const void* global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

__device__ inline float exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/// Starts to copy 16 bytes, or to write zeros without reading `global`.
__device__ inline void cp_async(void* shared, const void* global, bool read) {
  GRAPHDEPTH_SM80_ASM("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(unsigned(__cvta_generic_to_shared(shared))),
                      "l"(global), "r"(read ? 16 : 0));
}
__device__ inline void cp_async_commit() { GRAPHDEPTH_SM80_ASM("cp.async.commit_group;"); }
template <int Pending>
__device__ void cp_async_wait() {
  GRAPHDEPTH_SM80_ASM("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Four 8x8 matrices, whose rows the threads of a warp point to.
__device__ inline Words<16> ldmatrix(const void* row) {
  Words<16> to{};
  GRAPHDEPTH_SM80_ASM("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to.word[0]),
                      "=r"(to.word[1]), "=r"(to.word[2]),
                      "=r"(to.word[3]) : "r"(unsigned(__cvta_generic_to_shared(row))));
  return to;
}
__device__ inline Words<16> ldmatrix_trans(const void* row) {
  Words<16> to{};
  GRAPHDEPTH_SM80_ASM("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];" : "=r"(to.word[0]),
                      "=r"(to.word[1]), "=r"(to.word[2]),
                      "=r"(to.word[3]) : "r"(unsigned(__cvta_generic_to_shared(row))));
  return to;
}

/// c += a b, for m16n8k16.
template <class T>
__device__ void mma(float* c, const Words<16>& a, const std::uint32_t* b) {
#define GRAPHDEPTH_MMA(type)                                                                               \
  GRAPHDEPTH_SM80_ASM("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                               \
                      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" : "+f"(c[0]), \
                      "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a.word[0]), "r"(a.word[1]), "r"(a.word[2]), \
                      "r"(a.word[3]), "r"(b[0]), "r"(b[1]))
  if constexpr (std::is_same_v<T, Half>) {
    GRAPHDEPTH_MMA("f16");
  } else {
    GRAPHDEPTH_MMA("bf16");
  }
#undef GRAPHDEPTH_MMA
}

}  // namespace graphdepth::cuda::ptx

#undef GRAPHDEPTH_SM80_ASM
#endif

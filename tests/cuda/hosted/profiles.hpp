#pragma once

#include <array>

namespace graphdepth::hosted {

/// From NVIDIA's data sheets, and the programming guide's table of compute capabilities.
struct GpuProfile {
  const char* name;
  int architecture;
  int kernels_architecture;  ///< Of the code that a default build runs there, or 0 for none.
  int multiprocessors, blocks_per_multiprocessor, threads_per_multiprocessor;
  int shared_kilobytes, l2_kilobytes, megahertz, memory_megahertz, bus_bits;
};

/// The hosted machine's GPUs, by ordinal.
inline constexpr auto profiles = std::to_array<GpuProfile>({
    {"NVIDIA H100 80GB HBM3", 90, 90, 132, 32, 2048, 227, 51200, 1980, 2619, 5120},
    {"NVIDIA H100 80GB HBM3", 90, 90, 132, 32, 2048, 227, 51200, 1980, 2619, 5120},
    {"NVIDIA GeForce RTX 3060", 86, 80, 28, 16, 1536, 99, 2304, 1777, 7501, 192},
    {"Orin", 87, 87, 8, 16, 1536, 163, 2048, 1020, 1020, 128},
    {"NVIDIA GeForce RTX 4090", 89, 80, 128, 24, 1536, 99, 73728, 2520, 10501, 384},
    {"Tesla T4", 75, 75, 40, 16, 1024, 64, 4096, 1590, 5001, 256},
    {"NVIDIA GeForce GTX 1080", 61, 0, 20, 32, 2048, 48, 2048, 1733, 5005, 256},
});
inline constexpr int rtx_3060 = 2, orin = 3, rtx_4090 = 4, t4 = 5, gtx_1080 = 6;

}  // namespace graphdepth::hosted

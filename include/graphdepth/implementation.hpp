#pragma once

// Defines the functions that are slow to compile. Include it in exactly one file of a project that defines
// GRAPHDEPTH_SEPARATE_COMPILATION in all of them.

#include "graphdepth/backend/cpu/device.ipp"
#include "graphdepth/io/image.ipp"
#include "graphdepth/io/png_writer.ipp"
#include "graphdepth/predictor.ipp"
#include "graphdepth/serialize/safetensors.ipp"
#include "graphdepth/serialize/safetensors_writer.ipp"

#include "graphdepth/backend/cuda/device.ipp"

#pragma once

// Metres to each detected object. The readers of boxes and the trainer are in objects/.

#include "graphdepth/objects/draw.hpp"
#include "graphdepth/objects/from_depth.hpp"
#include "graphdepth/objects/weights.hpp"

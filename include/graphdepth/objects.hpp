#pragma once

// Metres to each detected object. The readers of boxes and the trainer are in data/ and train/.

#include "graphdepth/io/draw_objects.hpp"
#include "graphdepth/io/object_weights.hpp"
#include "graphdepth/models/objects/from_depth.hpp"

#include <graphdepth/implementation.hpp>

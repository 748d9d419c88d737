#include "backend/devices.hpp"

#include <graphdepth/predictor.hpp>

float depth_at_corner(const graphdepth::Predictor& predictor, const graphdepth::ImageView& image) {
  return predictor.predict(image).depth(0, 0);
}

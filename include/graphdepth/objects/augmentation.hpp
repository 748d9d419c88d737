#pragma once

#include <cmath>

#include "graphdepth/core/random.hpp"
#include "graphdepth/objects/scene.hpp"

/// What the same objects would look like to another camera.
namespace graphdepth {
namespace detail {

inline Box zoomed(const Box& box, const Camera& camera, double zoom) {
  const auto [x, y] = camera.centre();
  return {x + zoom * (box.left - x), y + zoom * (box.top - y), x + zoom * (box.right - x), y + zoom * (box.bottom - y)};
}

/// Of no known class, of any size, and above the horizon: a traffic light, say. It tells nothing of the ground.
inline Detection random_distractor(const Camera& camera, Random& random) {
  const double focal = camera.focal.value_or(1);
  const double height = focal * std::exp2(random.uniform(-6, -2));
  const double width = height * std::exp2(random.uniform(-1.5, 1.5));
  const double x = random.uniform(0, double(camera.picture.width));
  const double y = random.uniform() * camera.centre().y - height / 2;
  const double metres_tall = std::exp2(random.uniform(-1.5, 1.5));
  return {"", {x - width / 2, y - height / 2, x + width / 2, y + height / 2}, focal * metres_tall / height};
}

}  // namespace detail

/// Through a lens of `zoom` times the focal length, at the same image size: boxes are scaled about the principal
/// point, then clipped or dropped. One that the old border cut and the new one does not is wrong, and loses its truth.
inline Scene zoom_scene(Scene scene, double zoom) {
  require(is_finite(zoom) && zoom > 0, "a zoom must be positive, not ", zoom);
  Camera& camera = scene.camera;
  for (Detection& object : scene.objects) {
    if (zoom < 1 && !camera.shows_whole(object.box)) object.distance.reset();
    object.box = detail::zoomed(object.box, camera, zoom).clipped_to(camera.picture);
  }
  std::erase_if(scene.objects, [](const Detection& object) {
    return !object.box.has_area() || detail::looks_like_fractions(object.box);
  });
  if (camera.focal) *camera.focal *= zoom;
  return scene;
}

/// Leaves the truth only on the objects that are whole both now and `zoom_scene`.
inline Scene keep_uncut_targets(Scene scene, double zoom) {
  const Camera& camera = scene.camera;
  for (Detection& object : scene.objects) {
    if (!camera.shows_whole(object.box) || !camera.shows_whole(detail::zoomed(object.box, camera, zoom)))
      object.distance.reset();
  }
  return scene;
}

/// A training scene for the lens-aware model: mirrored, through another lens, from a camera that is a little higher or
/// lower and tilted, and with a detector's faults: loose sides, missed objects and classes that it cannot name.
inline Scene augment_scene(Scene scene, Random random) {
  const Size picture = scene.camera.picture;
  const double focal = scene.camera.focal.value_or(1);
  const bool mirror = random.uniform() < 0.5;
  const double metres_higher = 0.05 * random.normal();
  Point centre = scene.camera.centre();
  // Most cameras are nearly level, but a few must not be, or the model would trust the horizon blindly.
  centre.y += (random.uniform() < 0.05 ? 0.06 : 0.005) * focal * random.normal();
  if (mirror) centre.x = double(picture.width) - centre.x;
  scene.camera.principal_point = centre;

  std::erase_if(scene.objects, [&](const Detection&) { return random.uniform() < 0.1; });
  for (Detection& object : scene.objects) {
    Box& box = object.box;
    if (mirror) box = {double(picture.width) - box.right, box.top, double(picture.width) - box.left, box.bottom};
    const bool unknown = random.uniform() < 0.2;
    if (unknown) object.label.clear();
    if (!scene.camera.shows_whole(box) || !object.distance) continue;
    if (unknown) {  // It may be of any size, so only where it stands tells its distance.
      const double size = std::exp2(random.uniform(-1.2, 1));
      const double wider = (size - 1) * box.width() / 2;
      box = {box.left - wider, box.bottom - size * box.height(), box.right + wider, box.bottom};
    }
    const double down = focal * metres_higher / *object.distance;
    const double wider = 0.02 * random.normal() * box.width();
    box = {box.left - wider, box.top + down, box.right + wider, box.bottom + down};
  }
  while (random.uniform() < 0.08) scene.objects.push_back(detail::random_distractor(scene.camera, random));
  return zoom_scene(std::move(scene), random.uniform() < 0.25 ? std::exp2(random.uniform(-1, 1.3)) : 1);
}

}  // namespace graphdepth

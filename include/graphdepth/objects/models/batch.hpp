#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "graphdepth/graph/graph.hpp"
#include "graphdepth/objects/scene.hpp"
#include "graphdepth/tensor/layout.hpp"

namespace graphdepth {

/// The objects of some scenes, in order, as the networks see them.
class ObjectBatch {
 public:
  /// In a crowd each object gets messages from only this many, the nearest in the image.
  static constexpr Index max_neighbours = 64;

  struct Object {
    const Camera* camera;
    Box box;  ///< Within the image.
    Index scene, label;
  };

  /// `label_of` numbers a class from 0 to `labels` - 1. The scenes must outlive the batch, and their boxes must
  /// overlap their images.
  ObjectBatch(std::span<const Scene> scenes, Index labels, const auto& label_of, const Device& device)
      : scenes_(scenes), labels_(labels), device_(device) {
    for (const Scene& scene : scenes) {
      for (const Detection& object : scene.objects) {
        objects_.push_back({&scene.camera, object.box.clipped_to(scene.camera.picture), &scene - scenes.data(),
                            label_of(object.label)});
      }
    }
  }

  std::span<const Scene> scenes() const { return scenes_; }
  const std::vector<Object>& objects() const { return objects_; }
  const Device& device() const { return device_; }

  /// [items, n], from a function that gives an array of n numbers for each.
  template <class Item, class Features>
  AnyTensor table(const std::vector<Item>& items, const Features& features_of) const {
    std::vector<float> values;
    for (const Item& item : items) {
      for (const double value : features_of(item)) values.push_back(float(value));
    }
    constexpr Index columns = std::tuple_size_v<decltype(features_of(items[0]))>;
    return Tensor<float>::from({std::ssize(items), columns}, values, device_);
  }

  /// [objects, n + labels]: `features_of` each object, then its class, one-hot.
  AnyTensor features(const auto& features_of) const {
    const auto is_label = [&](Index i) { return objects_[i / labels_].label == i % labels_; };
    const AnyTensor classes = Tensor<float>::generate({std::ssize(objects_), labels_}, is_label, device_);
    return concat({table(objects_, features_of), classes}, 1);
  }

  /// A batch of one graph for each scene, with an edge to every object from each of its neighbours.
  Graph graph() const {
    std::vector<Graph> graphs;
    const Object* first = objects_.data();
    for (const Scene& scene : scenes_) {
      const Index count = std::ssize(scene.objects);
      graphs.push_back(Graph::from_edges(count, edges_among({first, std::size_t(count)})));
      first += count;
    }
    return Graph::batch(graphs, device_);
  }

 private:
  static std::vector<Edge> edges_among(std::span<const Object> objects) {
    std::vector<Edge> edges;
    std::vector<std::pair<double, Index>> others;
    for (Index to = 0; to < std::ssize(objects); ++to) {
      others.clear();
      for (Index from = 0; from < std::ssize(objects); ++from) {
        const Box& a = objects[from].box;
        const Box& b = objects[to].box;
        if (from != to) others.emplace_back(std::hypot(a.left + a.right - b.left - b.right, a.bottom - b.bottom), from);
      }
      const auto last = others.begin() + std::min(std::ssize(others), max_neighbours);
      std::partial_sort(others.begin(), last, others.end());
      for (auto other = others.begin(); other != last; ++other) edges.push_back({other->second, to});
    }
    return edges;
  }

  std::span<const Scene> scenes_;
  std::vector<Object> objects_;
  Index labels_;
  Device device_;
};

/// Each is [objects, members]: an ensemble has one column for each of its networks.
struct ObjectOutput {
  AnyTensor log_metres;
  AnyTensor log_scale{};  ///< Of the expected absolute error of `log_metres`.
};

}  // namespace graphdepth

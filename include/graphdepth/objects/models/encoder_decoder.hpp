#pragma once

#include <cmath>
#include <vector>

#include "graphdepth/graph/aggregate.hpp"
#include "graphdepth/graph/layers/gat.hpp"
#include "graphdepth/nn/prepare_image.hpp"
#include "graphdepth/nn/resize.hpp"
#include "graphdepth/objects/models/box_networks.hpp"
#include "graphdepth/vision/image.hpp"

namespace graphdepth {

/// An image as the encoder-decoders see it, for `Scene::thumbnail`.
inline AnyTensor object_thumbnail(const ImageView& image) {
  constexpr Size size{48, 64};
  image.check();
  const View small = detail::output(cpu_device(), DType::float32, {size.height, size.width, 3});
  detail::DeviceImage(image, cpu_device()).prepare_into(small);
  return AnyTensor(small.reshaped({1, size.height, size.width, 3}));
}

/// The two networks of Cava, Houghton and Yu (2019) that see the image. Plain convolutions predict a map of log
/// depth over a typical distance, and an object's prediction is the mean over its box. With `graph_layers`, attention
/// over the objects is pooled and joined to the latent map.
class ObjectEncoderDecoder {
 public:
  /// `layers` each way, a multiple of three.
  ObjectEncoderDecoder(const Scope& scope, Index labels, Index layers, Index graph_layers)
      : per_scale_(layers / scales), out_(scope / "out", width_at(0), 1) {
    Index channels = 3;
    const auto add = [&](std::vector<Conv2d>& half, const char* name, Index scale, Index stride) {
      const Index inputs = std::exchange(channels, width_at(scale));
      half.emplace_back(scope / name / std::ssize(half), inputs, channels,
                        Conv2dOptions{.size = 3, .stride = stride, .padding = 1});
    };
    for (Index layer = 0; layer < layers; ++layer)
      add(encoder_, "encoder", layer / per_scale_, layer % per_scale_ == 0 ? 2 : 1);
    for (Index layer = 0; layer < graph_layers; ++layer) {
      attention_.emplace_back(scope / "attention" / layer, layer == 0 ? detail::node_features + labels : graph_width,
                              graph_width / heads, GatOptions{.heads = heads});
    }
    if (graph_layers > 0) channels += graph_width;
    for (Index layer = 0; layer < layers; ++layer) add(decoder_, "decoder", scales - 1 - layer / per_scale_, 1);
  }

  AnyTensor operator()(const ObjectBatch& batch) const {
    std::vector<AnyTensor> thumbnails;
    for (const Scene& scene : batch.scenes()) {
      require(scene.thumbnail.defined(), scene.name, ": an encoder-decoder needs the image (SceneOptions::photos)");
      thumbnails.push_back(scene.thumbnail);
    }
    AnyTensor x = to_device(concat(thumbnails, 0), batch.device());
    for (const Conv2d& layer : encoder_) x = layer(x, Activation::relu);
    if (!attention_.empty()) x = concat({x, broadcast_to(summary(batch), x.shape().with(3, graph_width))}, 3);
    for (Index layer = 0; layer < std::ssize(decoder_); ++layer) {
      if (layer > 0 && layer % per_scale_ == 0) x = resize(x, 2 * x.dim(1), 2 * x.dim(2));
      x = decoder_[layer](x, Activation::relu);
    }
    return mean_over_boxes(out_(x), batch);
  }

 private:
  static constexpr Index scales = 3, graph_width = 32, heads = 4;
  static Index width_at(Index scale) { return Index{16} << std::min<Index>(scale, 1); }

  /// [scenes, 1, 1, channels]
  AnyTensor summary(const ObjectBatch& batch) const {
    const Graph graph = batch.graph();
    AnyTensor x = batch.features(detail::node_features_of);
    for (const Gat& layer : attention_) x = relu(layer(x, graph));
    return reshape(pool_graphs(x, graph, Aggregation::mean), {-1, 1, 1, graph_width});
  }

  /// A graph whose nodes are the pixels and then the objects, with an edge to each object from the pixels in its box.
  static AnyTensor mean_over_boxes(const AnyTensor& maps, const ObjectBatch& batch) {
    const Index height = maps.dim(1);
    const Index width = maps.dim(2);
    std::vector<Edge> edges;
    Index nodes = maps.size();
    for (const ObjectBatch::Object& object : batch.objects()) {
      const auto [left, top, right, bottom] = detail::corners_of(object);
      for (auto y = Index(top * double(height)); double(y) < bottom * double(height); ++y) {
        for (auto x = Index(left * double(width)); double(x) < right * double(width); ++x)
          edges.push_back({(object.scene * height + y) * width + x, nodes});
      }
      ++nodes;
    }
    const AnyTensor objects = Tensor<float>::zeros({nodes - maps.size(), 1}, batch.device());
    const AnyTensor means = aggregate(concat({reshape(maps, {-1, 1}), objects}, 0),
                                      Graph::from_edges(nodes, edges, batch.device()), Aggregation::mean);
    return slice(means, 0, maps.size(), nodes);
  }

  Index per_scale_;
  std::vector<Conv2d> encoder_, decoder_;
  std::vector<Gat> attention_;
  Conv2d out_;
};

}  // namespace graphdepth

#include "gradients/finite_differences.hpp"
#include "graphdepth/models/metric_loss.hpp"
#include "graphdepth/nn/linear.hpp"
#include "graphdepth/tensor/softmax.hpp"

namespace graphdepth::testing {
namespace {

Module double_module() { return Module({.type = DType::float64}); }

/// Norms start at one and zero, which would hide a missing factor.
void shuffle_norms(const Module& module) {
  Random random(2);
  for (const Parameter& tensor : module.state()) {
    if (tensor.value.rank() > 1) continue;
    const double centre = tensor.name.ends_with("weight") || tensor.name.ends_with("running_var") ? 1 : 0;
    tensor.assign(Doubles::uniform(tensor.value.shape(), random, centre - 0.25, centre + 0.5));
  }
}

void check_graph(const std::string& name, const Graph& graph, const Shape& features) {
  check_gradient(name, [&](const Doubles& x) { return neighbour_mean(x, graph); }, sample(features));
  const Module module = double_module();
  const Sage sage(module.scope(), features[-1], 4);
  check_gradient(
      "GraphSAGE on " + name, module, [&](const Doubles& x) { return sage(x, graph, Activation::relu); },
      sample(features));
}

}  // namespace

TEST_CASE("Gradients of convolutions") {
  const std::vector<Conv2dOptions> layouts = {
      {},
      {.size = 1, .stride = 2, .bias = false},
      {.size = 3, .padding = 1},
      {.size = 3, .stride = 2, .padding = 1},
      {.size = 3, .padding = 2, .dilation = 2},
      {.size = 7, .stride = 2, .padding = 3},
      {.size = {2, 3}, .stride = {3, 1}, .padding = {2, 0}, .dilation = {1, 2}}};
  for (const Conv2dOptions& layout : layouts) {
    const Module module = double_module();
    const Conv2d conv(module.scope(), 3, 4, layout);
    const std::string name = text("layout ", &layout - layouts.data());
    check_gradient(name, module, conv, sample({2, 5, 6, 3}));
    check_gradient(
        name + " of a view, with ReLU", module, [&](const Doubles& x) { return conv(x, Activation::relu); },
        transpose(sample({1, 6, 5, 3}), 1, 2));
  }
}

TEST_CASE("Gradients of convolutions that share their input and weights") {
  const Module module = double_module();
  const Conv2d conv(module.scope(), 16, 16, {.size = 3, .padding = 1});
  const auto residual = [&](const Doubles& x) {
    const Doubles y = tanh(x);
    return conv(conv(y) + y) + conv(y) + y;
  };
  check_gradient("residual", module, residual, sample({1, 11, 13, 16}), 30);
}

TEST_CASE("Gradients of linear layers") {
  for (const bool bias : {false, true}) {
    const Module module = double_module();
    const Linear layer(module.scope(), 5, 3, {bias});
    for (const Shape& shape : {Shape{5}, {4, 5}, {2, 3, 5}}) check_gradient("linear", module, layer, sample(shape));
    check_gradient(
        "linear with ReLU", module, [&](const Doubles& x) { return layer(x, Activation::relu); },
        transpose(sample({5, 4})));
  }
}

TEST_CASE("Gradients of batch norm, in training and in evaluation") {
  for (const bool training : {false, true}) {
    INFO("training ", training);
    Module module = double_module();
    const BatchNorm norm(module.scope(), 5);
    shuffle_norms(module);
    module.train(training);
    check_gradient("rows", module, norm, sample({3, 5}));
    for (const Activation activation : {Activation::none, Activation::relu}) {
      check_gradient("a map", module, [&](const Doubles& x) { return norm(x, activation); }, sample({2, 3, 4, 5}));
      check_gradient(
          "a residual", module,
          [&](const Doubles& x) { return norm(slice(x, 1, 0, 3), activation, slice(x, 1, 3, 6)); },
          sample({2, 6, 4, 5}));
    }
  }
}

TEST_CASE("Gradients of layer norm, softmax and attention") {
  const Module normed = double_module();
  const LayerNorm norm(normed.scope(), 9);
  shuffle_norms(normed);
  check_gradient("layer norm", normed, norm, sample({2, 3, 9}));
  check_gradient("layer norm of a view", normed, norm, transpose(sample({9, 4})));
  for (const Index axis : {0, 1, -1}) {
    check_gradient(text("softmax over ", axis), [&](const Doubles& x) { return softmax(x, axis); }, sample({2, 3, 9}));
  }
  const Module attended = double_module();
  check_gradient("attention", attended, ChannelAttention(attended.scope(), 12, 2), sample({2, 3, 2, 12}));
}

TEST_CASE("Gradients of multi-head attention and of a layer scale") {
  const auto attend = [](const Doubles& query, const Doubles& key, const Doubles& value) {
    return attention(query, key, value, 2);
  };
  check_gradient("attention", attend, sample({2, 5, 6}), sample({2, 3, 6}), sample({2, 3, 6}, -1, 1));
  const Module module = double_module();
  const LayerScale scale(module.scope(), 6);
  shuffle_norms(module);
  const auto beside_itself = [&](const Doubles& x) { return scale(x * x, x); };
  check_gradient("layer scale", module, beside_itself, sample({2, 4, 6}));
}

TEST_CASE("Gradients of pools") {
  const Doubles map = sample({2, 5, 6, 3});
  for (const PoolOptions& options : {PoolOptions{},
                                     {.size = 3, .stride = 2, .padding = 1},
                                     {.size = {2, 3}, .stride = Size2(3, 1), .padding = {1, 0}}}) {
    check_gradient("max", [&](const Doubles& x) { return max_pool(x, options); }, map);
    check_gradient("average", [&](const Doubles& x) { return average_pool(x, options); }, map);
  }
  check_gradient("global", global_average_pool<Doubles>, map);
}

TEST_CASE("Gradients of resizing") {
  const Doubles map = sample({2, 3, 4, 2});
  for (const Size2 size : {Size2(6, 8), Size2(7, 5), Size2(3, 4), Size2(2, 9), Size2(1)}) {
    INFO(size.rows, " by ", size.columns);
    check_gradient("resize", [&](const Doubles& x) { return resize(x, size.rows, size.columns); }, map);
    check_gradient("resize and join", resize_and_concat<Doubles>, map, sample({2, size.rows, size.columns, 3}));
  }
}

TEST_CASE("Gradients over each kind of graph") {
  const Shape map{2, 3, 4, 3};
  check_graph("a grid of 4", Graph::grid(3, 4, {4}), map);
  check_graph("a grid of 8", Graph::grid(3, 4, {8}), map);
  check_graph("a grid of one row", Graph::grid(1, 5), {5, 3});
  check_graph("nearest neighbours", Graph::nearest(sample(map), {5}), map);
  // Node 1 has a self-loop, node 2 has two edges from node 0, node 4 is only a source and node 5 is isolated.
  const Graph listed = Graph::from_edges(6, {{0, 2}, {1, 1}, {3, 0}, {0, 2}, {4, 2}, {2, 3}, {4, 1}});
  check_graph("an edge list", listed, {6, 3});
  check_graph("a batch over an edge list", listed, {2, 6, 3});
}

TEST_CASE("Gradients of the depth loss, with missing pixels") {
  const Shape shape{2, 4, 5, 1};
  std::vector<double> metres = sample(shape, -2, 10).to_vector();
  metres[7] = 0;
  metres[12] = std::numeric_limits<double>::quiet_NaN();
  metres[31] = std::numeric_limits<double>::infinity();
  const Doubles target = Doubles::from(shape, metres);
  for (const RegressionLossWeights& weights :
       {RegressionLossWeights{}, {.absolute = 0.1, .gradient = 2, .uncertainty = 1}}) {
    const auto loss = [&](const Doubles& depth, const Doubles& log_scale) {
      return graphdepth_loss(DepthPrediction<Doubles>{depth, log_scale}, target, weights);
    };
    check_gradient("loss", loss, sample(shape, 0.5, 10), sample(shape));
  }
  const auto of_depth = [&](const Doubles& depth) { return summed_log_loss({depth, sample(shape)}, target, false); };
  check_gradient("log loss", of_depth, sample(shape, 0.5, 10));
  const auto of_scale = [&](const Doubles& scale) { return summed_log_loss({sample(shape, 0.5, 10), scale}, target); };
  check_gradient("log loss's uncertainty", of_scale, sample(shape));
}

TEST_CASE("Gradients of the metric loss and of convex upsampling") {
  const Shape maps{2, 4, 5, 1};
  const Shape images{2, 1, 1, 1};
  const MetricTargets targets{relu(sample(maps, -2, 10)), 2 * (sample(maps) > 0) - 1,
                              Doubles::from(images, std::vector{1.0, 0.0}), sample(images, 0.1, 1)};
  // The likelihoods do not train the depth, so they are made too flat to show in its differences.
  const auto of_depth = [&](const Doubles& log_depth) {
    return summed_metric_loss({log_depth, sample(maps, 30, 31), sample(images, 30, 31), sample(maps)}, targets);
  };
  check_gradient("depth", of_depth, sample(maps, 0, 2));
  const auto of_the_rest = [&](const Doubles& shape_error, const Doubles& scale_error, const Doubles& sky) {
    return summed_metric_loss({sample(maps, 0, 2), shape_error, scale_error, sky}, targets);
  };
  check_gradient("uncertainties and sky", of_the_rest, sample(maps), sample(images), sample(maps, -3, 3));

  const Module module = double_module();
  const ConvexUpsampling upsampling(module.scope(), 2);
  for (const Parameter& weight : module.parameters()) weight.assign(sample(weight.value.shape(), -0.2, 0.2));
  const auto upsampled = [&](const Doubles& x) { return concat(upsampling(x, x, sample({2, 8, 12, 3})), 3); };
  check_gradient("convex upsampling", module, upsampled, sample({2, 2, 3, 2}), 30);
}

TEST_CASE("Gradients of the model's blocks") {
  for (const bool bottleneck : {false, true}) {
    for (const Index stride : {1, 2}) {
      Module module = double_module();
      const ResidualBlock block(module.scope(), 8, bottleneck ? 2 : 8, stride, bottleneck);
      shuffle_norms(module);
      module.train();
      check_gradient(text("bottleneck ", bottleneck, ", stride ", stride), module, block, sample({2, 4, 5, 8}), 40);
    }
  }
  for (const GraphKind& graph : {GraphKind(Grid{8}), GraphKind(Knn{4})}) {
    Module module = double_module();
    const DecoderStage stage(module.scope(), {.graph = graph}, 1, 64, 4);
    shuffle_norms(module);
    module.train();
    const auto with_own_skip = [&](const Doubles& x) { return stage(average_pool(x), x); };
    check_gradient("a stage on " + to_string(graph), module, with_own_skip, sample({2, 4, 5, 32}), 40);
  }
  const Module module = double_module();
  check_gradient("heads", module, DepthHeads(module.scope(), 3, 4), sample({2, 3, 4, 3}));
}

}  // namespace graphdepth::testing

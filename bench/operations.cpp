// The library's side of operations.py. For each line "NAME BACKWARD RUNS BATCH HEIGHT WIDTH CHANNELS" it prints the
// seconds of one run and the L2 norm of the result.

#include <graphdepth/graphdepth.hpp>
#include <iostream>
#include <map>

#include "bench/seconds.hpp"
#include "bench/workloads.hpp"

namespace gd = graphdepth;
using Tensor = gd::Tensor<float>;

namespace {

using gd::bench::ramp;

/// From 0 to count - 1, in no order.
gd::AnyTensor scrambled(const gd::Shape& shape, gd::Index count) {
  return gd::Tensor<std::int64_t>::generate(shape, [=](gd::Index i) { return i * i * 7919 % 1000003 % count; });
}

struct Operands {
  Tensor x, y;
  gd::Index channels = x.dim(3);
  Tensor row = ramp({channels}, 5).with_gradient();
  Tensor matrix = ramp({channels, channels}, 7).with_gradient();
  Tensor filter = ramp({channels, 3, 3, channels}, 11).with_gradient();
  gd::Module module{};
  gd::BatchNorm batch_norm{module.scope("batch"), channels};
  gd::LayerNorm layer_norm{module.scope("layer"), channels};
  gd::GroupNorm group_norm{module.scope("group"), 8, channels};
  gd::Dropout dropout{module.scope("dropout"), 0.5};
  Tensor signed_x = (x.detach() - 1).with_gradient(), target = y.detach() - 0.5;
  Tensor rows = flatten(x.detach(), 0, 2).with_gradient();
  Tensor depthwise = ramp({channels, 3, 3, 1}, 11).with_gradient();
  Tensor grouped = ramp({channels, 3, 3, channels / 4}, 11).with_gradient();
  gd::AnyTensor index = scrambled(x.shape(), channels), mask = index < double(channels) / 2, other_mask = index > 3;
  gd::AnyTensor shuffle = scrambled({rows.dim(0)}, rows.dim(0)), labels = scrambled({rows.dim(0)}, channels);
  gd::Embedding embedding{module.scope("embedding"), rows.dim(0), channels};
};

// clang-format off
#define OPERATION(name, ...) {name, [](const Operands& o) -> gd::AnyTensor { return __VA_ARGS__; }}
const std::map<std::string, gd::AnyTensor (*)(const Operands&)> operations = {
    OPERATION("add", o.x + o.y),
    OPERATION("multiply_row", o.x * o.row),
    OPERATION("divide", o.x / o.y),
    OPERATION("scale", o.x * 2.5),
    OPERATION("maximum", maximum(o.x, o.y)),
    OPERATION("where", where(o.x > 1, o.x, o.y)),
    OPERATION("abs", abs(o.x)),
    OPERATION("sqrt", sqrt(o.x)),
    OPERATION("exp", exp(o.x)),
    OPERATION("log", log(o.x)),
    OPERATION("tanh", tanh(o.x)),
    OPERATION("pow", pow(o.x, 1.7)),
    OPERATION("clamp", clamp(o.x, 0.7, 1.2)),
    OPERATION("relu", relu(o.x)),
    OPERATION("sigmoid", sigmoid(o.x)),
    OPERATION("gelu", gelu(o.x)),
    OPERATION("sum", sum(o.x)),
    OPERATION("sum_pixels", sum(o.x, {1, 2})),
    OPERATION("mean_channels", mean(o.x, {3})),
    OPERATION("max_channels", max(o.x, {3})),
    OPERATION("softmax", softmax(o.x)),
    OPERATION("clone", clone(o.x)),
    OPERATION("permute", clone(permute(o.x, {0, 3, 1, 2}))),
    OPERATION("slice", clone(slice(o.x, 2, 1, o.x.dim(2), 2))),
    OPERATION("concat", gd::concat({o.x, o.y}, 3)),
    OPERATION("via_double", gd::cast<float>(gd::cast<double>(o.x))),
    OPERATION("via_bfloat16", gd::cast<float>(cast(o.x, gd::DType::bfloat16))),
    OPERATION("via_float16", gd::cast<float>(cast(o.x, gd::DType::float16))),
    OPERATION("matmul", matmul(o.x, o.matrix)),
    OPERATION("matmul_batch", matmul(o.x, transpose(o.y))),
    OPERATION("linear", linear(o.x, o.matrix, o.row)),
    OPERATION("conv", conv2d(o.x, o.filter, o.row, {.padding = 1})),
    OPERATION("conv_strided", conv2d(o.x, o.filter, o.row, {.stride = 2, .padding = 1})),
    OPERATION("conv_dilated", conv2d(o.x, o.filter, o.row, {.padding = 2, .dilation = 2})),
    OPERATION("batch_norm", o.batch_norm(o.x)),
    OPERATION("layer_norm", o.layer_norm(o.x)),
    OPERATION("max_pool", max_pool(o.x, {.size = 3, .stride = 2, .padding = 1})),
    OPERATION("average_pool", average_pool(o.x, {.size = 2, .stride = 2})),
    OPERATION("resize", resize(o.x, 2 * o.x.dim(1), 2 * o.x.dim(2))),
    OPERATION("grid_mean", neighbour_mean(o.x, gd::Graph::grid(o.x.dim(1), o.x.dim(2)))),
    OPERATION("sin", sin(o.x)),
    OPERATION("cos", cos(o.x)),
    OPERATION("elu", elu(o.signed_x)),
    OPERATION("leaky_relu", leaky_relu(o.signed_x)),
    OPERATION("silu", silu(o.signed_x)),
    OPERATION("softplus", softplus(o.signed_x)),
    OPERATION("log_softmax", log_softmax(o.x)),
    OPERATION("var", var(o.x, 3)),
    OPERATION("cumsum", cumsum(o.x, 3)),
    OPERATION("cumsum_rows", cumsum(o.x, 1)),
    OPERATION("index_select", index_select(o.rows, 0, o.shuffle)),
    OPERATION("index_add", index_add(o.rows, 0, o.shuffle, o.rows)),
    OPERATION("gather", gather(o.x, 3, o.index)),
    OPERATION("scatter_add", scatter_add(o.x, 3, o.index, o.y)),
    OPERATION("argmax", argmax(o.x, 3)),
    OPERATION("argmax_all", argmax(o.x)),
    OPERATION("topk", topk(o.x, 5).values),
    OPERATION("sort", sort(o.x).values),
    OPERATION("sort_all", sort(flatten(o.x)).values),
    OPERATION("equal", o.x == o.y),
    OPERATION("integer_add", o.index + o.index),
    OPERATION("integer_less", o.index < 7),
    OPERATION("logical_and", o.mask & o.other_mask),
    OPERATION("count", sum(o.mask)),
    OPERATION("any", any(o.mask, 3)),
    OPERATION("masked_fill", masked_fill(o.x, o.mask, 2)),
    OPERATION("masked_select", masked_select(o.x, o.mask)),
    OPERATION("nonzero", nonzero(o.mask)),
    OPERATION("one_hot", one_hot(o.labels, o.channels)),
    OPERATION("stack", gd::stack({o.x, o.y}, 1)),
    OPERATION("split", split(o.x, 8, 3)[1]),
    OPERATION("flip", flip(o.x, 2)),
    OPERATION("flip_channels", flip(o.x, 3)),
    OPERATION("pad", pad(o.x, {0, 0, 1, 1, 1, 1})),
    OPERATION("pad_reflect", pad(o.x, {0, 0, 1, 1, 1, 1}, gd::PadMode::reflect)),
    OPERATION("arange", gd::arange(double(o.x.size()))),
    OPERATION("add_in_place", clone(o.x.detach()) += o.y.detach()),
    OPERATION("cross_entropy", cross_entropy(o.rows, o.labels)),
    OPERATION("bce", binary_cross_entropy(o.x - 0.5, o.target)),
    OPERATION("bce_logits", binary_cross_entropy_with_logits(o.x, o.target)),
    OPERATION("dropout", o.dropout(o.x)),
    OPERATION("embedding", o.embedding(o.shuffle)),
    OPERATION("group_norm", o.group_norm(o.x)),
    OPERATION("depthwise", conv2d(o.x, o.depthwise, o.row, {.padding = 1, .groups = o.channels})),
    OPERATION("grouped", conv2d(o.x, o.grouped, o.row, {.padding = 1, .groups = 4})),
    OPERATION("transposed", conv_transpose2d(o.x, o.filter, o.row, {.stride = 2})),
};
#undef OPERATION
// clang-format on

void time_runs(int runs, const gd::bench::Workload& run) {
  const double norm = std::sqrt(sum(pow(gd::cast<double>(run().detach()), 2)).item());
  const double seconds = gd::bench::seconds_of([&] {
    for (int i = 0; i < runs; ++i) run();
  });
  std::cout << seconds / runs << ' ' << norm << '\n' << std::flush;
}

}  // namespace

int main(int argc, char** argv) {
  gd::set_cpu_threads(argc > 1 ? std::stoi(argv[1]) : 0);
  std::string name;
  bool backward = false;
  int runs = 0;
  std::optional<Operands> operands;
  for (gd::Shape shape{1, 1, 1, 1};
       std::cin >> name >> backward >> runs >> shape[0] >> shape[1] >> shape[2] >> shape[3];) {
    if (const auto workload = gd::bench::workloads.find(name); workload != gd::bench::workloads.end()) {
      time_runs(runs, workload->second());
      continue;
    }
    if (!operands || operands->x.shape() != shape) {
      operands.emplace(Operands{ramp(shape, 17).with_gradient(), ramp(shape, 29).with_gradient()}).module.train();
      operands->embedding.weight = operands->rows;
    }
    const auto operation = operations.at(name);
    const gd::AnyTensor result = operation(*operands).detach();
    time_runs(runs, [&] {
      if (!backward) {
        const gd::NoGradient inference;
        return operation(*operands);
      }
      gd::AnyTensor output = operation(*operands);
      output.backward(result);
      for (const Tensor* input : {&operands->x, &operands->y, &operands->row, &operands->matrix, &operands->filter,
                                  &operands->signed_x, &operands->rows, &operands->depthwise, &operands->grouped})
        input->clear_gradient();
      return output;
    });
  }
}

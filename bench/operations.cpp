// The library's side of operations.py. For each line "NAME BACKWARD RUNS BATCH HEIGHT WIDTH CHANNELS" it prints the
// seconds of one run and the L2 norm of the result.

#include <graphdepth/graphdepth.hpp>
#include <iostream>
#include <map>

#include "bench/seconds.hpp"

namespace gd = graphdepth;
using Tensor = gd::Tensor<float>;

namespace {

/// The formula that operations.py uses too, from 0.5 to 1.5.
Tensor ramp(const gd::Shape& shape, gd::Index step) {
  return Tensor::generate(shape, [=](gd::Index i) { return 0.5 + double(i * step % 1009) / 1009; });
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
};

// clang-format off
const std::map<std::string, Tensor (*)(const Operands&)> operations = {
    {"add", [](const Operands& o) { return o.x + o.y; }},
    {"multiply_row", [](const Operands& o) { return o.x * o.row; }},
    {"divide", [](const Operands& o) { return o.x / o.y; }},
    {"scale", [](const Operands& o) { return o.x * 2.5; }},
    {"maximum", [](const Operands& o) { return maximum(o.x, o.y); }},
    {"where", [](const Operands& o) { return where(o.x > 1, o.x, o.y); }},
    {"abs", [](const Operands& o) { return abs(o.x); }},
    {"sqrt", [](const Operands& o) { return sqrt(o.x); }},
    {"exp", [](const Operands& o) { return exp(o.x); }},
    {"log", [](const Operands& o) { return log(o.x); }},
    {"tanh", [](const Operands& o) { return tanh(o.x); }},
    {"pow", [](const Operands& o) { return pow(o.x, 1.7); }},
    {"clamp", [](const Operands& o) { return clamp(o.x, 0.7, 1.2); }},
    {"relu", [](const Operands& o) { return relu(o.x); }},
    {"sigmoid", [](const Operands& o) { return sigmoid(o.x); }},
    {"gelu", [](const Operands& o) { return gelu(o.x); }},
    {"sum", [](const Operands& o) { return sum(o.x); }},
    {"sum_pixels", [](const Operands& o) { return sum(o.x, {1, 2}); }},
    {"mean_channels", [](const Operands& o) { return mean(o.x, {3}); }},
    {"max_channels", [](const Operands& o) { return max(o.x, {3}); }},
    {"softmax", [](const Operands& o) { return softmax(o.x); }},
    {"clone", [](const Operands& o) { return clone(o.x); }},
    {"permute", [](const Operands& o) { return clone(permute(o.x, {0, 3, 1, 2})); }},
    {"slice", [](const Operands& o) { return clone(slice(o.x, 2, 1, o.x.dim(2), 2)); }},
    {"concat", [](const Operands& o) { return gd::concat({o.x, o.y}, 3); }},
    {"via_double", [](const Operands& o) { return gd::cast<float>(gd::cast<double>(o.x)); }},
    {"via_bfloat16", [](const Operands& o) { return gd::cast<float>(cast(o.x, gd::DType::bfloat16)); }},
    {"via_float16", [](const Operands& o) { return gd::cast<float>(cast(o.x, gd::DType::float16)); }},
    {"matmul", [](const Operands& o) { return matmul(o.x, o.matrix); }},
    {"matmul_batch", [](const Operands& o) { return matmul(o.x, transpose(o.y)); }},
    {"linear", [](const Operands& o) { return linear(o.x, o.matrix, o.row); }},
    {"conv", [](const Operands& o) { return conv2d(o.x, o.filter, o.row, {.padding = 1}); }},
    {"conv_strided", [](const Operands& o) { return conv2d(o.x, o.filter, o.row, {.stride = 2, .padding = 1}); }},
    {"conv_dilated", [](const Operands& o) { return conv2d(o.x, o.filter, o.row, {.padding = 2, .dilation = 2}); }},
    {"batch_norm", [](const Operands& o) { return o.batch_norm(o.x); }},
    {"layer_norm", [](const Operands& o) { return o.layer_norm(o.x); }},
    {"max_pool", [](const Operands& o) { return max_pool(o.x, {.size = 3, .stride = 2, .padding = 1}); }},
    {"average_pool", [](const Operands& o) { return average_pool(o.x, {.size = 2, .stride = 2}); }},
    {"resize", [](const Operands& o) { return resize(o.x, 2 * o.x.dim(1), 2 * o.x.dim(2)); }},
    {"grid_mean", [](const Operands& o) { return neighbour_mean(o.x, gd::Graph::grid(o.x.dim(1), o.x.dim(2))); }},
};
// clang-format on

}  // namespace

int main(int argc, char** argv) {
  gd::set_cpu_threads(argc > 1 ? std::stoi(argv[1]) : 0);
  std::string name;
  bool backward = false;
  int runs = 0;
  std::optional<Operands> operands;
  for (gd::Shape shape{1, 1, 1, 1};
       std::cin >> name >> backward >> runs >> shape[0] >> shape[1] >> shape[2] >> shape[3];) {
    if (!operands || operands->x.shape() != shape) {
      operands.emplace(Operands{ramp(shape, 17).with_gradient(), ramp(shape, 29).with_gradient()}).module.train();
    }
    const auto operation = operations.at(name);
    const Tensor result = operation(*operands).detach();
    const auto run = [&] {
      if (!backward) {
        const gd::NoGradient inference;
        return void(operation(*operands));
      }
      operation(*operands).backward(result);
      for (const Tensor& input : {operands->x, operands->y, operands->row, operands->matrix, operands->filter})
        input.clear_gradient();
    };
    const double seconds = gd::bench::seconds_of([&] {
      for (int i = 0; i < runs; ++i) run();
    });
    std::cout << seconds / runs << ' ' << std::sqrt(sum(result * result).item()) << '\n' << std::flush;
  }
}

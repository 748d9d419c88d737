// A layer and an activation of your own, and a training loop: they learn a wave.

#include <graphdepth/nn.hpp>
#include <print>

namespace gd = graphdepth;
using Tensor = gd::Tensor<float>;

namespace {

/// log(1 + exp(x)). Its gradient would come by itself; `record` gives it a cheaper one.
Tensor softplus(const Tensor& x) {
  const Tensor plain = x.detach();
  return record(relu(plain) + log(1 + exp(-abs(plain))), {x},
                [plain](const Tensor& dy) { return dy * sigmoid(plain); });
}

/// A layer makes its weights from a scope, which names them and hands them to the module.
struct GatedLayer {
  gd::Linear value, gate;

  GatedLayer(const gd::Scope& scope, gd::Index inputs, gd::Index outputs)
      : value(scope / "value", inputs, outputs), gate(scope / "gate", inputs, outputs) {}

  Tensor operator()(const Tensor& x) const { return softplus(value(x)) * tanh(gate(x)); }
};

struct Network : gd::Module {
  GatedLayer hidden{scope("hidden"), 1, 32};
  gd::Linear out{scope("out"), 32, 1};

  Tensor operator()(const Tensor& x) const { return out(hidden(x)); }
};

}  // namespace

int main() {
  constexpr gd::Index steps = 1000;
  const Tensor x = Tensor::generate({128, 1}, [](gd::Index i) { return double(i - 64) / 20; });
  const Tensor wave = Tensor::generate({128, 1}, [](gd::Index i) { return std::sin(double(i - 64) / 10); });

  const Network network;
  gd::AdamW optimizer(network.parameters(), {.learning_rate = gd::cosine(0.05, steps)});
  for (gd::Index step = 0; step < steps; ++step) {
    optimizer.backward(mean(pow(network(x) - wave, 2)));
    optimizer.step();
  }

  const gd::NoGradient inference;
  const float error = mean(abs(network(x) - wave)).item();
  std::println("Mean error: {:.4f}", error);
  return error < 0.05 ? 0 : 1;
}

#include <vector>

#include "graphdepth/graphdepth.hpp"
#include "io/scratch.hpp"

namespace graphdepth::testing {
namespace {

Tensor<float> tracked_pair() { return Tensor<float>::from({2}, {3, -2}).with_gradient(); }

}  // namespace

TEST_CASE("Gradients add up over passes until they are cleared") {
  const auto x = tracked_pair();
  sum(x * x).backward();
  sum(x).backward();
  CHECK(x.gradient().to_vector() == std::vector<float>{7, -3});
  x.clear_gradient();
  CHECK(!x.gradient().defined());
}

TEST_CASE("Nothing is recorded under NoGradient or past detach") {
  const auto x = tracked_pair();
  {
    const NoGradient scope;
    check_refused([&] { sum(x).backward(); }, {"NoGradient"});
  }
  sum(x * x.detach()).backward();
  CHECK(x.gradient().to_vector() == std::vector<float>{3, -2});
}

TEST_CASE("Changing a tensor that a gradient needs is an error, and leaves no gradient") {
  const auto x = tracked_pair();
  const auto factor = Tensor<float>::ones({2});
  const auto builtin = sum(x * factor + x);
  const auto custom = sum(record(x.detach() * factor, {x}, [=](const Tensor<float>& dy) { return dy * factor; }));
  const auto unaffected = sum(x + factor);
  slice(factor, 0, 1, 2).fill(5);
  check_refused([&] { builtin.backward(); }, {"changed"});
  check_refused([&] { custom.backward(); }, {"changed"});
  CHECK(!x.gradient().defined());
  unaffected.backward();
  CHECK(x.gradient().to_vector() == std::vector<float>{1, 1});
}

TEST_CASE("An optimizer step between the forward and the backward pass is an error") {
  const Module module;
  const Linear layer(module.scope(), 2, 2);
  AdamW optimizer(module.parameters(), {});
  const auto late = sum(layer(tracked_pair()));
  optimizer.backward(sum(layer(tracked_pair())));
  optimizer.step();
  check_refused([&] { late.backward(); }, {"changed"});
}

TEST_CASE("Writes in place never cut a gradient silently") {
  const auto x = tracked_pair();
  check_refused([&] { Tensor<float>::zeros({2}).copy_from(x); }, {"detach"});
  const auto y = x * 2;
  y.fill(0);
  check_refused([&] { sum(y); }, {"overwritten"});
}

TEST_CASE("The backward pass frees what the tape saved, so it runs once") {
  const auto x = Tensor<float>::ones({1 << 16}).with_gradient();
  const Index before = cpu_allocator().usage().in_use;
  const auto loss = sum(exp(tanh(exp(x))));
  CHECK(cpu_allocator().usage().in_use >= before + 3 * x.view().bytes());
  loss.backward();
  CHECK(cpu_allocator().usage().in_use < before + 2 * x.view().bytes());
  check_refused([&] { loss.backward(); }, {"released"});
}

TEST_CASE("A long tape is walked and torn down without recursion") {
  const auto x = tracked_pair();
  const auto chain = [&] {
    Tensor<float> y = x;
    for (int i = 0; i < 100'000; ++i) y = reshape(y, {2});
    return sum(y);
  };
  chain();
  chain().backward();
  CHECK(x.gradient().to_vector() == std::vector<float>{1, 1});
}

TEST_CASE("A gradient function that gives the wrong shape is caught") {
  const auto x = tracked_pair();
  const auto y = record(x.detach(), {x}, [](const Tensor<float>& dy) { return sum(dy); });
  check_refused([&] { sum(y).backward(); }, {"[2]", "gradient of shape []"});
}

}  // namespace graphdepth::testing

#include "backend/trial.hpp"

namespace graphdepth::testing {

TEST_CASE("DropoutMask multiplies x by the draws of its own positions, also after runs of zeros") {
  for (Trial& trial : trials()) {
    Array x = trial.uniform({9001});
    for (Index i = 0; i < x.size(); ++i) x[i] = i % 97 < 70 ? 0 : x[i];
    x[40] = not_a_number;
    Random random(5);
    Array y = x;
    for (Rounded& value : y.values) value = value * (random.uniform() < 0.4 ? 0 : 1 / (1 - Rounded(0.4)));
    const Array before = Array::exactly(DType::int64, {}, {5});
    const Array after(DType::int64, {}, Rounded::unspecified());
    trial.check("dropout", [&](Stage& stage) {
      stage.run(op::DropoutMask{stage.in_out("state", before, after), stage.out("y", y), 0.4, stage.in(x)});
    });
  }
}

TEST_CASE("RandomNormal follows Random::normal") {
  const Trial trial = trials().front();
  const Array seed = Array::exactly(DType::int64, {}, {77});
  for (const Index count : {1, 21, 5000}) {
    Random random(77);
    Array y(DType::float32, {count});
    for (Rounded& value : y.values) {
      const Rounded radius = sqrt(-2 * log(Rounded(1 - random.uniform())));
      value = radius * cos(Rounded(random.uniform(0, 2 * std::numbers::pi), 4));
    }
    trial.check(text(count, " draws"),
                [&](Stage& stage) { stage.run(op::RandomNormal{stage.in(seed), stage.out("y", y)}); });
  }
}

}  // namespace graphdepth::testing

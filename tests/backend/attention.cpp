#include <algorithm>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

/// The textbook formulas, one query of one head at a time.
struct AttentionReference {
  const Array &query, &key, &value, &dy;
  Index heads;
  Array y{query.type, query.shape}, dquery = y;
  Array dkey{key.type, key.shape}, dvalue = dkey;

  Index size() const { return query.shape[2] / heads; }

  Rounded dot(const Array& a, Index a_start, const Array& b, Index b_start) const {
    Rounded sum;
    for (Index c = 0; c < size(); ++c) sum += a[a_start + c] * b[b_start + c];
    return sum;
  }

  /// With one more rounding, to the operands' type. float16's smallest step is that of 2^-14.
  Rounded narrowed(const Rounded& x) const {
    const double size = std::max(std::abs(x.value), query.type == DType::float16 ? 0x1p-14 : 0);
    return {x.value, x.variance + std::pow(size * roundoff(query.type) / roundoff(acc_type(query.type)), 2)};
  }

  void add_query(Index at, Index first_key) {
    const Index keys = key.shape[1];
    const double scale = 1 / std::sqrt(double(size()));
    const auto key_at = [&](Index j) { return first_key + j * key.shape[2]; };
    std::vector<Rounded> weights;
    weights.reserve(keys);
    for (Index j = 0; j < keys; ++j) weights.push_back(dot(query, at, key, key_at(j)) * scale);
    const Rounded peak = Rounded::exact(std::ranges::max(weights, {}, &Rounded::value).value);
    Rounded total;
    for (Rounded& weight : weights) total += weight = exp(weight - peak);
    Rounded expected;
    for (Index j = 0; j < keys; ++j) expected += (weights[j] = weights[j] / total) * dot(dy, at, value, key_at(j));
    // A device may take that sum as dy . y, from the rounded y.
    for (Index c = 0; c < size(); ++c) {
      for (Index j = 0; j < keys; ++j) y[at + c] += narrowed(weights[j]) * value[key_at(j) + c];
      if (query.type != acc_type(query.type)) expected.variance += (narrowed(y[at + c]) * dy[at + c]).variance;
    }
    for (Index j = 0; j < keys; ++j) {
      const Rounded dscore = narrowed(weights[j] * (dot(dy, at, value, key_at(j)) - expected) * scale);
      for (Index c = 0; c < size(); ++c) {
        dvalue[key_at(j) + c] += narrowed(weights[j]) * dy[at + c];
        dquery[at + c] += dscore * key[key_at(j) + c];
        dkey[key_at(j) + c] += dscore * query[at + c];
      }
    }
  }
};

void check_attention(Trial& trial, const Shape& queries, Index keys, Index heads, double spread = 1) {
  const Array query = trial.uniform(queries, -spread, spread);
  const Array key = trial.uniform(queries.with(1, keys), -spread, spread);
  const Array value = trial.uniform(key.shape);
  const Array dy = trial.uniform(queries);
  AttentionReference expected{query, key, value, dy, heads};
  for (Index at = 0; at < query.size(); at += expected.size())
    expected.add_query(at, at / queries.elements(1) * key.shape.elements(1) + at % queries[2]);
  trial.check(text(queries, " over ", keys, " keys in ", heads, " heads"), [&](Stage& stage) {
    const View q = stage.in(query);
    const View k = stage.in(key);
    const View v = stage.in(value);
    const View y = stage.out("y", expected.y);
    const View logsumexp = View::allocate(q.device(), acc_type(q.dtype()), {queries[0], heads, queries[1]});
    stage.run(op::Attention{q, k, v, y, heads, logsumexp});
    stage.run(op::AttentionGradient{stage.in(dy), q, k, v, stage.out("dquery", expected.dquery),
                                    stage.out("dkey", expected.dkey), stage.out("dvalue", expected.dvalue), heads, y,
                                    logsumexp});
  });
}

}  // namespace

TEST_CASE("Attention and its gradient take any heads, queries and keys") {
  for (Trial& trial : trials()) {
    for (int repeat = 0; repeat < 8; ++repeat) {
      const Index heads = trial.between(1, 3);
      const Shape queries{trial.between(1, 2), trial.one_of({1, 7, 17, 65}), heads * trial.one_of({1, 5, 16, 67})};
      check_attention(trial, queries, trial.one_of({1, 6, 23}), heads);
    }
    check_attention(trial, {1, 1030, 4}, 3, 1);
    check_attention(trial, {1, 5, 8}, 9, 2, 12);  // scores whose exponentials would overflow
  }
}

TEST_CASE("Attention takes heads of 64 channels, with whole and partial tiles of tokens") {
  for (Trial& trial : trials()) {
    check_attention(trial, {1, 1, 64}, 1, 1);
    check_attention(trial, {2, 17, 128}, 64, 2);
    check_attention(trial, {1, 65, 64}, 70, 1, 12);
    check_attention(trial, {1, 3, 64}, 2 * 192 + 1, 1, 3);
    check_attention(trial, {45, 2, 192}, 3, 3);  // more heads than a GPU has multiprocessors
  }
}

}  // namespace graphdepth::testing

#include <algorithm>

#include "backend/trial.hpp"

namespace graphdepth::testing {
namespace {

struct Candidate {
  Index pixel;
  double by_features, by_position;

  double distance() const { return std::isnan(by_features) ? infinity : by_features + by_position; }
};

/// Whether rounding in `type` could put two candidates in either order. It cannot split a tie between equal terms.
bool could_swap(const Candidate& a, const Candidate& b, DType type) {
  if (a.by_features == b.by_features && a.by_position == b.by_position) return false;
  return std::abs(a.distance() - b.distance()) < 64 * roundoff(acc_type(type)) * std::min(a.distance(), b.distance());
}

std::vector<Candidate> by_distance(const Array& x, Index pixel, double feature_weight, double position_weight) {
  const Index width = x.shape[2];
  const Index channels = x.shape[3];
  const Index per_image = x.shape[1] * width;
  const Index first = pixel - pixel % per_image;
  std::vector<Candidate> candidates;
  for (Index other = first; other < first + per_image; ++other) {
    double squares = 0;
    for (Index c = 0; c < channels; ++c) {
      const double difference = x[pixel * channels + c].value - x[other * channels + c].value;
      squares += difference * difference;
    }
    const Index down = pixel / width - other / width;
    const Index across = pixel % width - other % width;
    const double apart = std::sqrt(static_cast<double>(down * down + across * across));
    if (other != pixel) candidates.push_back({other, feature_weight * std::sqrt(squares), position_weight * apart});
  }
  std::ranges::sort(candidates, {}, [](const Candidate& one) { return std::pair(one.distance(), one.pixel); });
  return candidates;
}

void check_nearest(const Trial& trial, const Array& x, Index k, double feature_weight, double position_weight) {
  const Index pixels = x.shape.elements(0, 3);
  Array offsets(DType::int32, {pixels + 1});
  Array neighbours(DType::int32, {pixels * k});
  Index doubtful = 0;
  for (Index pixel = 0; pixel < pixels; ++pixel) {
    offsets[pixel + 1] = Rounded::exact(static_cast<double>((pixel + 1) * k));
    const std::vector<Candidate> sorted = by_distance(x, pixel, feature_weight, position_weight);
    for (Index rank = 0; rank < k; ++rank) {
      const bool in_doubt =
          std::ranges::any_of(sorted, [&](const Candidate& other) { return could_swap(sorted[rank], other, x.type); });
      doubtful += in_doubt ? 1 : 0;
      neighbours[pixel * k + rank] =
          in_doubt ? Rounded::unspecified() : Rounded::exact(static_cast<double>(sorted[rank].pixel));
    }
  }
  REQUIRE(doubtful <= neighbours.size() / 50);
  trial.check(text(k, " nearest in ", x.shape, " by ", feature_weight, " and ", position_weight), [&](Stage& stage) {
    stage.run(op::NearestNeighbours{stage.in(x), stage.out("offsets", offsets), stage.out("neighbours", neighbours), k,
                                    feature_weight, position_weight});
  });
}

/// The coordinates are small whole numbers, so every distance is exact and many tie.
void check_points(Trial& trial, const Shape& shape, Index query_count, Index k, double radius = 0) {
  Array points = trial.among(shape, {-3, -2, -1, 0, 1, 2, 3, 4, 5, 6});
  points[trial.random.below(points.size())] = not_a_number;
  const bool skips_self = query_count == 0;
  const Array queries = skips_self ? points : trial.among({query_count, shape[1]}, {-9, -1, 0, 2, 3, 7});
  constexpr Index first_entry = 5, first_point = 2;
  Array offsets(DType::int32, {queries.shape[0] + 1}, Rounded::exact(first_entry));
  Array neighbours(DType::int32, {queries.shape[0], k}, Rounded::exact(first_point - 1));
  for (Index query = 0; query < queries.shape[0]; ++query) {
    offsets[query + 1] = Rounded::exact(double(first_entry + (query + 1) * k));
    std::vector<std::pair<double, Index>> found;
    for (Index point = 0; point < shape[0]; ++point) {
      double squares = 0;
      for (Index c = 0; c < shape[1]; ++c)
        squares += std::pow(queries[query * shape[1] + c].value - points[point * shape[1] + c].value, 2);
      if ((!skips_self || point != query) && (radius == 0 || squares < radius * radius))
        found.emplace_back(std::isnan(squares) ? infinity : squares, point);
    }
    std::ranges::sort(found);
    for (Index i = 0; i < std::min(k, std::ssize(found)); ++i)
      neighbours[query * k + i] = Rounded::exact(double(first_point + found[i].second));
  }
  trial.check(text(k, " nearest of ", shape, " to ", queries.shape, " within ", radius), [&](Stage& stage) {
    const View given = stage.in(points);
    stage.run(op::NearestPoints{given, skips_self ? given : stage.in(queries), stage.out("offsets", offsets),
                                stage.out("neighbours", neighbours), first_entry, first_point, skips_self, radius});
  });
}

}  // namespace

TEST_CASE("NearestPoints equals an exhaustive search, with ties, NaN and a radius") {
  for (Trial& trial : trials()) {
    check_points(trial, {2, 1}, 0, 1);
    check_points(trial, {1, 2}, 3, 1);
    check_points(trial, {203, 3}, 0, 7);
    check_points(trial, {203, 2}, 21, 12, 3);
    check_points(trial, {70, 3}, 0, 69, 5);
    check_points(trial, {140, 1}, 5, 140);
    check_points(trial, {530, 19}, 18, 5);
  }
}

TEST_CASE("NearestNeighbours equals an exhaustive search") {
  for (Trial& trial : trials()) {
    check_nearest(trial, trial.uniform({2, 1, 2, 1}), 1, 0.7, 0.3);
    check_nearest(trial, trial.uniform({3, 3, 4, 160}), 11, 0.7, 0.3);
    check_nearest(trial, trial.uniform({1, 40, 1, 3}), 5, 0.7, 0.3);
    check_nearest(trial, trial.uniform({1, 9, 11, 8}), op::NearestNeighbours::max_k, 0.7, 0.3);
    // The spread of the features decides how far a search must look before it may stop.
    for (const double spread : {0.1, 1.0, 30.0}) {
      check_nearest(trial, trial.uniform({1, 13, 21, 17}, -spread, spread), 16, 0.7, 0.3);
    }
    check_nearest(trial, trial.uniform({2, 6, 7, 32}, 30, 31), 8, 0.7, 0.3);
  }
}

TEST_CASE("NearestNeighbours gives ties to the lower index and puts NaN last") {
  for (Trial& trial : trials()) {
    check_nearest(trial, Array(trial.type, {2, 11, 13, 17}, 0.5), 16, 0.7, 0.3);
    check_nearest(trial, trial.uniform({1, 9, 10, 3}), 6, 0, 1);
    check_nearest(trial, trial.among({2, 9, 10, 3}, {0, 1, 2}), 16, 1, 0);
    Array x = trial.uniform({2, 3, 4, 3});
    x[0] = x[16] = not_a_number;
    check_nearest(trial, x, 11, 0.7, 0.3);
    check_nearest(trial, Array(trial.type, {1, 9, 10, 3}, not_a_number), 4, 0.7, 0.3);
  }
}

}  // namespace graphdepth::testing

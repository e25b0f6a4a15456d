#include "host/analysis/layout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "host/analysis/draws.hpp"
#include "host/analysis/nearest.hpp"
#include "host/ops/dense.hpp"
#include "host/solver/small_dense.hpp"

namespace hopvec::analysis {
namespace {

constexpr std::int64_t kNeighbors = 10;
constexpr int kEpochs = 200;
constexpr int kRepulsions = 4;
constexpr float kStartRadius = 10;
constexpr float kLongestPush = 4;

/// Also scales them to at most 1, so that no product overflows.
void center_columns(HostMatrix<>& vectors) {
  std::vector<double> means(vectors.cols);
  double largest = 1e-30;
  for (std::size_t i = 0; i < vectors.values.size(); ++i) {
    means[i % vectors.cols] += vectors.values[i] / static_cast<double>(vectors.rows);
    largest = std::max<double>(largest, std::abs(vectors.values[i]));
  }
  for (std::size_t i = 0; i < vectors.values.size(); ++i) {
    vectors.values[i] =
        static_cast<float>((vectors.values[i] - means[i % vectors.cols]) / largest / 2);
  }
}

float squared_distance(Point a, Point b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

/// Moves `point` by a share of the way to `other`; a negative share moves it away.
void move_towards(Point& point, Point other, float share) {
  point.x += share * (other.x - point.x);
  point.y += share * (other.y - point.y);
}

/// The jitter parts nodes with equal vectors.
void spread(std::vector<Point>& points, Draws& draws) {
  float radius = 1e-20F;
  for (const Point point : points)
    radius = std::max({radius, std::abs(point.x), std::abs(point.y)});
  const auto jitter = [&] { return 1e-4F * static_cast<float>(draws.below(1000)); };
  for (Point& point : points) {
    point = {point.x / radius * kStartRadius + jitter(),
             point.y / radius * kStartRadius + jitter()};
  }
}

void attract(Point& a, Point& b, float rate) {
  const float share = std::min(0.5F, 2 * rate / (1 + squared_distance(a, b)));
  const Point before = a;
  move_towards(a, b, share);
  move_towards(b, before, share);
}

void repel(Point& a, Point b, float rate) {
  const float squared = squared_distance(a, b) + 1e-3F;
  move_towards(a, b,
               -rate * std::min(2 / (squared * (1 + squared)), kLongestPush / std::sqrt(squared)));
}

/// Row i of `neighbors` is for points[i], and may list i itself.
void relax(std::vector<Point>& points, const HostMatrix<Match>& neighbors, Draws& draws) {
  const std::int64_t count = std::ssize(points);
  for (int epoch = 0; epoch < kEpochs; ++epoch) {
    const float rate = 1 - static_cast<float>(epoch) / kEpochs;
    for (std::int64_t node = 0; node < count; ++node) {
      for (std::int64_t rank = 0; rank < neighbors.cols; ++rank) {
        // Nearer neighbours pull more often.
        if ((epoch + node + rank) % (1 + rank / 4) != 0 || neighbors(node, rank).row == node)
          continue;
        attract(points[node], points[neighbors(node, rank).row], rate);
        // The points are in random order, so one draw serves for a run of them.
        const std::int64_t first = draws.below(count);
        for (int next = 0; next < kRepulsions; ++next) {
          repel(points[node], points[(first + next) % count], rate);
        }
      }
    }
  }
}

/// Among its neighbours, but only those near the best one: the mean of two clusters is in neither.
Point place_beside(std::span<const Match> neighbors, const std::vector<Point>& landmarks) {
  const Point best = landmarks[neighbors[0].row];
  Point mean = best;
  float total = 0;
  for (const Match& match : neighbors) {
    const float closeness = 1 / (1 + squared_distance(best, landmarks[match.row]));
    total += closeness * closeness;
    move_towards(mean, landmarks[match.row], closeness * closeness / total);
  }
  return mean;
}

}  // namespace

std::vector<Point> principal_components(Context& context, HostMatrix<> vectors) {
  center_columns(vectors);
  const Matrix<> x(context, vectors.view());
  const std::int64_t axes = std::min<std::int64_t>(x.cols(), 2);
  TallProducts tall(context, x.cols() * x.cols());
  const Eigensystem spread = symmetric_eigensystem(tall.inner_products(x.view(), x.view()));
  Matrix<> projected(context, x.rows(), 2);
  zero(context, projected.view());
  tall.mix_columns(x.view(), spread.vectors.view().row_block(0, axes),
                   projected.view().col_block(0, axes));
  const HostMatrix<> host = to_host(context, projected.view());
  std::vector<Point> points(host.rows);
  for (std::int64_t row = 0; row < host.rows; ++row) points[row] = {host(row, 0), host(row, 1)};
  return points;
}

std::vector<Point> neighbor_layout(Context& context, const HostMatrix<>& vectors,
                                   const LayoutOptions& options) {
  Draws draws(options.seed);
  std::vector<NodeId> order(vectors.rows);
  std::iota(order.begin(), order.end(), 0);
  draws.shuffle(order);
  Matrix<> shuffled(context, vectors.rows, vectors.cols);
  gather_rows(context, unit_rows(context, vectors).view(), Buffer<NodeId>(context, order).view(),
              shuffled.view());

  const std::int64_t count = std::min(vectors.rows, options.landmarks);
  const MatrixView<const float> table = shuffled.view().row_block(0, count);
  const std::int64_t k = std::min(kNeighbors + 1, (count + 1) / 2);
  const HostMatrix<Match> neighbors = nearest_rows(context, shuffled.view(), table, k);
  std::vector<Point> landmarks = principal_components(context, to_host(context, table));
  spread(landmarks, draws);
  relax(landmarks, neighbors, draws);

  std::vector<Point> points(vectors.rows);
  for (std::int64_t row = 0; row < vectors.rows; ++row) {
    points[order[row]] = row < count
                             ? landmarks[row]
                             : place_beside(std::span(neighbors.view().row(row), k), landmarks);
  }
  return points;
}

}  // namespace hopvec::analysis

#include "host/analysis/minimize.hpp"

#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

namespace hopvec::analysis {
namespace {

using Vector = std::vector<double>;

constexpr int kMostIterations = 1000;
constexpr std::size_t kRemembered = 20;
constexpr int kMostHalvings = 40;
constexpr double kSufficientFall = 1e-4;
constexpr double kSmallFall = 1e-6;
constexpr int kSmallFallsToStop = 3;

struct Change {
  Vector point;
  Vector gradient;
  double curvature;
};

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

Vector plus(Vector a, double scale, const Vector& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += scale * b[i];
  return a;
}

/// The two-loop recursion: the estimated inverse Hessian times `uphill`. The newest is first.
Vector newton_step(const std::deque<Change>& changes, Vector uphill) {
  Vector shares;
  for (const Change& change : changes) {
    shares.push_back(dot(change.point, uphill) / change.curvature);
    uphill = plus(std::move(uphill), -shares.back(), change.gradient);
  }
  const double scale = changes.empty()
                           ? 1 / std::sqrt(dot(uphill, uphill))
                           : changes[0].curvature / dot(changes[0].gradient, changes[0].gradient);
  for (double& element : uphill) element *= scale;
  for (std::size_t i = changes.size(); i-- > 0;) {
    const double share = shares[i] - dot(changes[i].gradient, uphill) / changes[i].curvature;
    uphill = plus(std::move(uphill), share, changes[i].point);
  }
  return uphill;
}

}  // namespace

Vector minimize(const Objective& objective, Vector point) {
  Vector gradient(point.size());
  double value = objective(point, gradient);
  std::deque<Change> changes;
  int small_falls = 0;
  for (int iteration = 0; iteration < kMostIterations && small_falls < kSmallFallsToStop &&
                          dot(gradient, gradient) > 0;
       ++iteration) {
    const Vector uphill = newton_step(changes, gradient);
    const double slope = dot(gradient, uphill);
    Vector next;
    Vector next_gradient(point.size());
    double next_value = 0;
    for (int halvings = 0;; ++halvings) {
      if (halvings == kMostHalvings) return point;
      const double length = std::ldexp(1.0, -halvings);
      next = plus(point, -length, uphill);
      next_value = objective(next, next_gradient);
      if (next_value <= value - kSufficientFall * length * slope) break;
    }
    Change change{plus(next, -1, point), plus(next_gradient, -1, gradient), 0};
    change.curvature = dot(change.point, change.gradient);
    if (change.curvature > 0) changes.push_front(std::move(change));
    if (changes.size() > kRemembered) changes.pop_back();
    small_falls = value - next_value <= kSmallFall * std::abs(value) ? small_falls + 1 : 0;
    point = std::move(next);
    gradient = std::move(next_gradient);
    value = next_value;
  }
  return point;
}

}  // namespace hopvec::analysis

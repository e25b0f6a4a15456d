#pragma once

#include <cmath>
#include <span>

#include "hopvec/trainer.hpp"

namespace hopvec {

struct Moments {
  double mean = 0;
  double variance = 0;
};

/// Of the listed rows, of which there are some. Equal values have a variance of exactly 0.
inline Moments moments_of(std::span<const double> values, std::span<const NodeId> rows) {
  const auto count = static_cast<double>(rows.size());
  const double first = values[rows.front()];
  double sum = 0;
  for (const NodeId row : rows) sum += values[row] - first;
  Moments moments{first + sum / count};
  for (const NodeId row : rows) moments.variance += std::pow(values[row] - moments.mean, 2) / count;
  return moments;
}

inline RegressionScore regression_score(double mean_squared_error, double variance) {
  return {std::sqrt(mean_squared_error), variance > 0 ? 1 - mean_squared_error / variance : NAN};
}

}  // namespace hopvec

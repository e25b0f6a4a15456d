#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "host/check/check.hpp"

namespace hopvec::check {
namespace {

/// A NaN on either side wins.
double worse(double a, double b) {
  return std::isnan(a) || a > b ? a : b;
}

/// An array of zeros would prove nothing, and gives NaN.
double error_of(const std::vector<double>& actual, const std::vector<double>& expected) {
  double difference = 0;
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    difference = worse(difference, std::abs(actual.at(i) - expected[i]));
    largest = std::max(largest, std::abs(expected[i]));
  }
  return std::abs(difference / largest);
}

double error_of(const Case& one, Context tested, Context oracle) {
  const Arrays actual = one.run(tested);
  const Arrays expected = one.run(oracle);
  double error = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    error = worse(error, error_of(actual[i], expected[i]));
  }
  return error;
}

}  // namespace

Result attempt(std::string family, std::string name, double limit,
               const std::function<double()>& error) {
  Result result{std::move(family), std::move(name), limit};
  try {
    result.error = error();
  } catch (const std::exception& thrown) {
    result.exception = thrown.what();
  }
  return result;
}

std::vector<Result> compare_kernels(const Opener& tested, const Opener& oracle) {
  std::vector<Result> results;
  for (const Case& one : kernel_cases()) {
    results.push_back(attempt(one.family, one.name, one.limit,
                              [&] { return error_of(one, tested(one.modes), oracle(one.modes)); }));
  }
  return results;
}

}  // namespace hopvec::check

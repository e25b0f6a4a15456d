// The methods whose table of embeddings is computed, and not fitted by gradient steps.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/method.hpp"

namespace hopvec {

struct Problem {
  Context& context;
  const Graph& graph;
  std::int64_t dimensions;
  std::uint64_t seed;
};

class Solver {
 public:
  Solver() = default;
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  virtual ~Solver() = default;

  [[nodiscard]] virtual std::int64_t steps() const = 0;
  /// They are numbered from 0, and come in order.
  virtual void step(std::int64_t number) = 0;
  /// What the table leaves unexplained.
  [[nodiscard]] virtual double loss() { return 0; }
  /// Only a solver that iterates has an answer.
  [[nodiscard]] virtual std::optional<bool> converged() const { return {}; }

  /// The table's parts, from left to right. They may be a column too wide in all.
  [[nodiscard]] virtual std::vector<HostMatrix<>> factors() = 0;
  /// The whole table, if it lies ready on the device.
  [[nodiscard]] virtual Matrix<>* device_table() { return nullptr; }
};

/// A list in braces would copy the table.
inline std::vector<HostMatrix<>> one_factor(HostMatrix<> table) {
  std::vector<HostMatrix<>> factors;
  factors.push_back(std::move(table));
  return factors;
}

// Each throws Error on a number or a graph that it cannot work with.
std::unique_ptr<Solver> eigenmap_solver(const Problem& problem);
std::unique_ptr<Solver> katz_solver(const Problem& problem, const KatzSimilarity& similarity);
std::unique_ptr<Solver> pmi_solver(const Problem& problem, const PmiSimilarity& similarity,
                                   int negatives);
std::unique_ptr<Solver> role_solver(const Problem& problem, const DegreeSignature& signature);
std::unique_ptr<Solver> role_solver(const Problem& problem, const WaveletSignature& signature);

}  // namespace hopvec

// The methods whose table of embeddings is computed, and not fitted by gradient steps.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "hopvec/buffer.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/method.hpp"

namespace hopvec {

struct Problem {
  Context context;
  Graph graph;
  std::int64_t dimensions;
  std::uint64_t seed;
  bool unit_rows;  ///< Whether the table's rows will be scaled to unit length.
};

class Solver : protected Problem {
 public:
  explicit Solver(const Problem& problem) : Problem(problem) {}
  virtual ~Solver() = default;

  [[nodiscard]] virtual std::int64_t steps() const = 0;
  /// They are numbered from 0, and come in order.
  virtual void step(std::int64_t number) = 0;
  /// What the table leaves unexplained.
  [[nodiscard]] virtual double loss() {
    context.synchronize();
    return 0;
  }
  /// Only a solver that iterates has an answer.
  [[nodiscard]] virtual std::optional<bool> converged() const { return {}; }

  [[nodiscard]] virtual HostMatrix<> embeddings() = 0;
  /// The same, if they lie ready on the device.
  [[nodiscard]] virtual Matrix<>* device_table() { return nullptr; }
};

// Each throws Error on a number or a graph that it cannot work with.
std::unique_ptr<Solver> eigenmap_solver(const Problem& problem);
std::unique_ptr<Solver> katz_solver(const Problem& problem, const KatzSimilarity& similarity);
std::unique_ptr<Solver> pmi_solver(const Problem& problem, const PmiSimilarity& similarity,
                                   int negatives);
std::unique_ptr<Solver> role_solver(const Problem& problem, const DegreeSignature& signature);
std::unique_ptr<Solver> role_solver(const Problem& problem, const WaveletSignature& signature);

}  // namespace hopvec

// The steps that list a batch of links, and that apply relations to their nodes.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "hopvec/objective.hpp"
#include "kernels/common/permutation.hpp"

namespace hopvec::kernels {

/// A batch's list of rows: its links' sources, their targets, the negatives, and any relations.
struct LinkLayout {
  std::int64_t links = 0;
  std::int64_t negatives = 0;
  bool typed = false;

  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t nodes() const { return 2 * links + negatives; }
  [[nodiscard]] std::int64_t rows() const { return nodes() + (typed ? links : 0); }
};

/// An item is a link, or after those a negative.
struct ListLinks {
  std::int64_t items;
  LinkLayout layout;
  Span<const NodeId> sources;
  const NodeId* targets;
  const NodeId* relation_rows;
  const float* weights;  ///< Optional.
  Permutation order;
  std::int64_t first_link;  ///< In that order, which starts again after its last.
  Permutation draws;        ///< Of the candidates. It is not used if all are taken.
  NodeId first_candidate;
  bool takes_all;
  NodeId* rows;
  float* values;

  [[nodiscard]] static std::int64_t cost() { return 16; }
  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    if (item >= layout.links) {
      const auto draw = static_cast<std::uint32_t>(item - layout.links);
      rows[layout.links + item] =
          first_candidate + static_cast<NodeId>(takes_all ? draw : draws(draw));
      return;
    }
    const std::uint32_t link = order((first_link + item) % sources.size);
    rows[item] = sources.data[link];
    rows[layout.links + item] = targets[link];
    if (layout.typed) rows[layout.nodes() + item] = relation_rows[link];
    values[item] = weights == nullptr ? 1 : weights[link];
  }
};

/// Row i of `nodes` is one end of a link with row i of `relations`. Its query's dot product with
/// the other end ranks as the decoder's score does. A complex row has its real parts first. An item
/// is a run of a row's numbers.
struct Related {
  static constexpr int kRun = 32;

  Decoder decoder;
  float direction;  ///< 1 from a head, and -1 from a tail.
  MatrixView<const float> nodes;
  MatrixView<const float> relations;

  [[nodiscard]] HOPVEC_HOST_DEVICE int numbers() const {
    return static_cast<int>(decoder == Decoder::ComplEx ? nodes.cols / 2 : nodes.cols);
  }
  [[nodiscard]] std::int64_t items() const { return nodes.rows * ceil_div(numbers(), kRun); }

  struct Run {
    std::int64_t row;
    int first;
    int last;
  };
  [[nodiscard]] HOPVEC_HOST_DEVICE Run run(std::int64_t item) const {
    const int runs = (numbers() + kRun - 1) / kRun;
    const int first = static_cast<int>(item % runs) * kRun;
    return {item / runs, first, std::min(first + int{kRun}, numbers())};
  }
};

struct ComposeQueries {
  std::int64_t items;
  Related from;
  MatrixView<float> queries;

  [[nodiscard]] static std::int64_t cost() { return 2 * Related::kRun; }
  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const Related::Run run = from.run(item);
    compose(from.nodes.row(run.row), from.relations.row(run.row), queries.row(run.row), run);
  }

 private:
  HOPVEC_HOST_DEVICE void compose(const float* __restrict__ e, const float* __restrict__ r,
                                  float* __restrict__ q, Related::Run run) const {
    const float sign = from.direction;
    const std::int64_t half = from.numbers();
    if (from.decoder == Decoder::TransE) {
      for (int c = run.first; c < run.last; ++c) q[c] = e[c] + sign * r[c];
    } else if (from.decoder == Decoder::DistMult) {
      for (int c = run.first; c < run.last; ++c) q[c] = e[c] * r[c];
    } else {
      for (int c = run.first; c < run.last; ++c) {
        q[c] = e[c] * r[c] - e[half + c] * sign * r[half + c];
        q[half + c] = e[c] * sign * r[half + c] + e[half + c] * r[c];
      }
    }
  }
};

/// Adds to both gradients, from the queries'. It also adds those of regularization * (2 |e|^3 +
/// |r|^3) for each number, so that a link's two queries give each of its rows the same penalty.
struct DecomposeGradients {
  std::int64_t items;
  Related from;
  float regularization;
  MatrixView<const float> of_queries;
  MatrixView<float> of_nodes;
  MatrixView<float> of_relations;

  [[nodiscard]] static std::int64_t cost() { return 4 * Related::kRun; }
  HOPVEC_HOST_DEVICE void operator()(std::int64_t item, auto /*atomics*/) const {
    const Related::Run run = from.run(item);
    add(from.nodes.row(run.row), from.relations.row(run.row), of_queries.row(run.row),
        of_nodes.row(run.row), of_relations.row(run.row), run);
  }

 private:
  HOPVEC_HOST_DEVICE void add(const float* __restrict__ e, const float* __restrict__ r,
                              const float* __restrict__ g, float* __restrict__ of_e,
                              float* __restrict__ of_r, Related::Run run) const {
    const float sign = from.direction;
    const float pull = 3 * regularization;
    const std::int64_t half = from.numbers();
    if (from.decoder == Decoder::TransE) {
      for (int c = run.first; c < run.last; ++c) {
        of_e[c] += g[c] + 2 * pull * std::fabs(e[c]) * e[c];
        of_r[c] += sign * g[c] + pull * std::fabs(r[c]) * r[c];
      }
    } else if (from.decoder == Decoder::DistMult) {
      for (int c = run.first; c < run.last; ++c) {
        of_e[c] += g[c] * r[c] + 2 * pull * std::fabs(e[c]) * e[c];
        of_r[c] += g[c] * e[c] + pull * std::fabs(r[c]) * r[c];
      }
    } else {
      for (int c = run.first; c < run.last; ++c) {
        const std::int64_t i = half + c;
        const float on_e = 2 * pull * std::sqrt(e[c] * e[c] + e[i] * e[i]);
        const float on_r = pull * std::sqrt(r[c] * r[c] + r[i] * r[i]);
        of_e[c] += g[c] * r[c] + g[i] * sign * r[i] + on_e * e[c];
        of_e[i] += g[i] * r[c] - g[c] * sign * r[i] + on_e * e[i];
        of_r[c] += g[c] * e[c] + g[i] * e[i] + on_r * r[c];
        of_r[i] += sign * (g[i] * e[c] - g[c] * e[i]) + on_r * r[i];
      }
    }
  }
};

/// Each of a few totals takes its share of the losses, in order.
struct AddLosses {
  std::int64_t items;
  Span<const float> losses;
  double* totals;

  HOPVEC_HOST_DEVICE void operator()(std::int64_t total, auto /*atomics*/) const {
    double sum = 0;
    for (std::int64_t i = total; i < losses.size; i += items) sum += losses.data[i];
    totals[total] += sum;
  }
};

}  // namespace hopvec::kernels

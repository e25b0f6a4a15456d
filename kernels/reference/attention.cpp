#include "kernels/common/attention.hpp"

#include <algorithm>
#include <vector>

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

using enum AttentionScore;

double leaky(const AttentionProblem& args, double z) {
  return z > 0 ? z : z * args.negative_slope;
}

double leaky_slope(const AttentionProblem& args, double z) {
  return z > 0 ? 1 : args.negative_slope;
}

double term_of(const AttentionProblem& args, const EdgeLink& link, int head) {
  return args.inputs.edge_terms.empty() ? 0 : args.inputs.edge_terms.row(link.edge)[head];
}

/// What Gat's `leaky` is given for a head.
double gat_sum(const AttentionProblem& args, const EdgeLink& link, int head) {
  return term_of(args, link, head) + args.inputs.queries.row(link.target)[head] +
         args.inputs.keys.row(link.source)[head];
}

/// What Gatv2's is given for a column.
double gatv2_sum(const AttentionInputs& inputs, const EdgeLink& link, int col) {
  double z = double{inputs.queries.row(link.target)[col]} + inputs.values.row(link.source)[col];
  for (std::int64_t f = 0; f < inputs.edge_weights.rows; ++f) {
    z += double{inputs.edge_features.row(link.edge)[f]} * inputs.edge_weights.row(f)[col];
  }
  return z;
}

double score_of(const AttentionProblem& args, const EdgeLink& link, int head) {
  if (args.score == Gat) return leaky(args, gat_sum(args, link, head)) + prior_of(link.weight);
  const AttentionInputs& inputs = args.inputs;
  double score = term_of(args, link, head) + prior_of(link.weight);
  for (int col = head * args.width; col < (head + 1) * args.width; ++col) {
    score += args.score == Gatv2
                 ? inputs.score_weights.data[col] * leaky(args, gatv2_sum(inputs, link, col))
                 : double{args.scale} * inputs.queries.row(link.target)[col] *
                       inputs.keys.row(link.source)[col];
  }
  return score;
}

/// One head of one row.
struct Softmax {
  struct Entry {
    EdgeLink link;
    double score;
    double kept;
    double share = 0;
  };

  Softmax(const AttentionProblem& args, NodeId row, int head) {
    const std::int64_t* ends = args.matrix.rows.csr.offsets + row;
    for (std::int64_t entry = ends[0]; entry < ends[1]; ++entry) {
      const EdgeLink link = args.matrix.link<false>(row, entry);
      entries.push_back(
          {link, score_of(args, link, head), args.dropout.kept(args.dropout.state(head), link)});
      largest = std::max(largest, entries.back().score);
    }
    for (const Entry& entry : entries) sum += std::exp(entry.score - largest);
    for (Entry& entry : entries) entry.share = sum == 0 ? 0 : std::exp(entry.score - largest) / sum;
  }

  std::vector<Entry> entries;
  double largest = kLeastScore;
  double sum = 0;
};

/// A gradient while it is summed. It may be left out.
class Total {
 public:
  explicit Total(MatrixView<float> result) : result_(result), sums_(result.rows * result.cols) {}

  void add(std::int64_t row, std::int64_t col, double value) {
    if (!sums_.empty()) sums_[row * result_.cols + col] += value;
  }
  void write() const {
    for (std::int64_t at = 0; at < std::ssize(sums_); ++at) {
      result_.row(at / result_.cols)[at % result_.cols] = static_cast<float>(sums_[at]);
    }
  }

 private:
  MatrixView<float> result_;
  std::vector<double> sums_;
};

struct Backward {
  const AttentionBackwardArgs& args;
  const AttentionInputs& inputs = args.inputs;
  Total queries{args.gradients.queries};
  Total keys{args.gradients.keys};
  Total values{args.gradients.values};
  Total score_weights{as_matrix(args.gradients.score_weights, 1, inputs.score_weights.size)};
  Total edge_terms{args.gradients.edge_terms};
  Total edge_features{args.gradients.edge_features};
  Total edge_weights{args.gradients.edge_weights};

  void add_row(NodeId row, int head) {
    const Softmax softmax(args, row, head);
    std::vector<double> of_shares;
    double mean = 0;
    for (const auto& entry : softmax.entries) {
      double of_coefficient = coefficient_gradient(args.tape, entry.link, head);
      for (int col = head * args.width; col < (head + 1) * args.width; ++col) {
        const double of_out = args.tape.out_gradient.row(row)[col];
        of_coefficient += of_out * inputs.values.row(entry.link.source)[col];
        values.add(entry.link.source, col, entry.share * entry.kept * of_out);
      }
      mean += entry.share * of_shares.emplace_back(entry.kept * of_coefficient);
    }
    for (std::size_t i = 0; i < of_shares.size(); ++i) {
      add_score(softmax.entries[i].link, head, softmax.entries[i].share * (of_shares[i] - mean));
    }
  }

  void add_score(const EdgeLink& link, int head, double gradient) {
    if (args.score == Gat) {
      gradient *= leaky_slope(args, gat_sum(args, link, head));
      queries.add(link.target, head, gradient);
      keys.add(link.source, head, gradient);
    }
    edge_terms.add(link.edge, head, gradient);
    for (int col = head * args.width; col < (head + 1) * args.width; ++col) {
      if (args.score == Gatv2) add_gatv2_column(link, col, gradient);
      if (args.score != Dot) continue;
      queries.add(link.target, col, gradient * args.scale * inputs.keys.row(link.source)[col]);
      keys.add(link.source, col, gradient * args.scale * inputs.queries.row(link.target)[col]);
    }
  }

  void add_gatv2_column(const EdgeLink& link, int col, double gradient) {
    const double z = gatv2_sum(inputs, link, col);
    const double of_z = gradient * inputs.score_weights.data[col] * leaky_slope(args, z);
    score_weights.add(0, col, gradient * leaky(args, z));
    queries.add(link.target, col, of_z);
    values.add(link.source, col, of_z);
    for (std::int64_t f = 0; f < inputs.edge_weights.rows; ++f) {
      edge_features.add(link.edge, f, of_z * inputs.edge_weights.row(f)[col]);
      edge_weights.add(f, col, of_z * inputs.edge_features.row(link.edge)[f]);
    }
  }
};

}  // namespace

void ReferenceBackend::attention(const AttentionArgs& args) {
  const AttentionResults& results = args.results;
  Total out(results.out);
  for (NodeId row = 0; row < args.matrix.rows.csr.rows; ++row) {
    for (int head = 0; head < args.heads; ++head) {
      const Softmax softmax(args, row, head);
      results.statistics.row(row)[2 * head] = static_cast<float>(softmax.largest);
      results.statistics.row(row)[2 * head + 1] = static_cast<float>(softmax.sum);
      for (const auto& [link, score, kept, share] : softmax.entries) {
        if (!results.coefficients.empty()) {
          results.coefficients.row(link.edge)[head] = static_cast<float>(score);
        }
        for (int col = head * args.width; col < (head + 1) * args.width; ++col) {
          out.add(row, col, share * kept * args.inputs.values.row(link.source)[col]);
        }
      }
    }
  }
  out.write();
}

void ReferenceBackend::attention_backward(const AttentionBackwardArgs& args) {
  Backward sums{args};
  for (NodeId row = 0; row < args.matrix.rows.csr.rows; ++row) {
    for (int head = 0; head < args.heads; ++head) sums.add_row(row, head);
  }
  for (const Total* total : {&sums.queries, &sums.keys, &sums.values, &sums.score_weights,
                             &sums.edge_terms, &sums.edge_features, &sums.edge_weights}) {
    total->write();
  }
}

}  // namespace hopvec::kernels

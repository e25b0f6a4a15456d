#include "tests/support/graphs.hpp"

#include <algorithm>
#include <random>

namespace hopvec::test {

Csr random_csr(const RandomCsrOptions& options) {
  std::mt19937 random(options.seed);
  std::vector<int> lengths = options.hub_rows;
  while (std::ssize(lengths) < options.rows) {
    lengths.push_back(static_cast<int>(random() % (options.most_entries + 1)));
  }
  std::shuffle(lengths.begin(), lengths.end(), random);
  Csr csr{options.rows, options.cols};
  for (const int length : lengths) {
    for (int i = 0; i < length; ++i) {
      csr.indices.push_back(static_cast<NodeId>(random() % options.cols));
      if (options.weighted) {
        csr.weights.push_back(0.25F + static_cast<float>(random() >> 8) * 0x1p-24F);
      }
    }
    csr.offsets.push_back(std::ssize(csr.indices));
  }
  return csr;
}

Csr csr_of(std::int64_t cols, const std::vector<std::vector<NodeId>>& rows) {
  Csr csr{std::ssize(rows), cols};
  for (const auto& row : rows) {
    csr.indices.insert(csr.indices.end(), row.begin(), row.end());
    csr.offsets.push_back(std::ssize(csr.indices));
  }
  return csr;
}

}  // namespace hopvec::test

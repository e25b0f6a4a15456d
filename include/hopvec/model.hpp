#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/context.hpp"
#include "hopvec/dataset.hpp"
#include "hopvec/graph.hpp"
#include "hopvec/ops/aggregate.hpp"

namespace hopvec {

/// Text that is stored with a model. Each list is empty or has one name for each class or node.
struct ModelNames {
  std::vector<std::string> classes = {};
  std::vector<std::string> nodes = {};  ///< The training nodes, if it reads no features.
};

/// A trained encoder in host memory. It is immutable, and copies share it.
class Model {
 public:
  /// Throws Error, naming the file and the cause, unless it is a whole hopvec model.
  HOPVEC_API static Model load(const std::filesystem::path& path);
  /// Writes safetensors, whole or not at all.
  HOPVEC_API void save(const std::filesystem::path& path) const;

  /// The width of the features that it reads; 0 if it reads none.
  [[nodiscard]] HOPVEC_API std::int64_t feature_width() const;
  /// Whether it embeds nodes that it was not trained on.
  [[nodiscard]] HOPVEC_API bool inductive() const;
  /// How it pools nodes, if it was trained on subgraphs.
  [[nodiscard]] HOPVEC_API std::optional<Reduce> readout() const;
  [[nodiscard]] HOPVEC_API std::int64_t dimensions() const;
  /// 0 unless it was trained on labels.
  [[nodiscard]] HOPVEC_API std::int64_t classes() const;
  [[nodiscard]] HOPVEC_API const ModelNames& names() const;
  [[nodiscard]] HOPVEC_API Model with_names(ModelNames names) const;

  /// nodes x dimensions. An encoder that reads features embeds any graph with features of its
  /// width. Other encoders need the training nodes, under the same numbers; a neighbourhood encoder
  /// also embeds any nodes that follow them.
  [[nodiscard]] HOPVEC_API HostMatrix<> embed(Context& context, const Graph& graph,
                                              const Features& features = {}) const;
  /// nodes x classes: each node's predicted class, or classes if it was trained on several a node.
  /// A model with a readout needs `subgraphs`, as in Dataset, and gives a row for each.
  [[nodiscard]] HOPVEC_API Csr predict(Context& context, const Graph& graph,
                                       const Features& features, const Csr& subgraphs = {}) const;

  struct Data;

 private:
  friend struct Access;
  explicit Model(std::shared_ptr<const Data> data) : data_(std::move(data)) {}

  std::shared_ptr<const Data> data_;
};

/// One vector for each row of `subgraphs`: the Sum, Mean or Max of its nodes' embeddings. It is
/// computed on the host, with the context's threads and outside its memory limit.
HOPVEC_API HostMatrix<> pool(Context& context, const HostMatrix<>& embeddings, const Csr& subgraphs,
                             Reduce readout);

}  // namespace hopvec

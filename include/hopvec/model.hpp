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
#include "hopvec/objective.hpp"
#include "hopvec/ops/aggregate.hpp"

namespace hopvec {

/// A column of the table that a model's features came from.
struct FeatureColumn {
  std::string name = {};  ///< Empty if the table had no header.
  /// Each gives a feature that is 1 or 0. A column of numbers has none, and gives one feature.
  std::vector<std::string> categories = {};
  bool left_out = false;  ///< It held the labels or the split, and gives no feature.

  [[nodiscard]] std::size_t features() const {
    if (left_out) return 0;
    return categories.empty() ? 1 : categories.size();
  }
};

/// Text that is stored with a model. Each list is empty or complete.
struct ModelNames {
  std::vector<std::string> classes = {};
  std::vector<std::string> nodes = {};      ///< The training nodes, if it reads no features.
  std::vector<FeatureColumn> columns = {};  ///< In the order of the features that they give.
  std::vector<std::string> relations = {};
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
  /// Whether it was trained on a directed graph. A file of format 1 does not say.
  [[nodiscard]] HOPVEC_API std::optional<bool> directed() const;
  /// How it pools nodes, if it was trained on subgraphs.
  [[nodiscard]] HOPVEC_API std::optional<Reduce> readout() const;
  [[nodiscard]] HOPVEC_API std::int64_t dimensions() const;
  /// 0 unless it was trained on labels.
  [[nodiscard]] HOPVEC_API std::int64_t classes() const;
  /// Whether a node may have several classes.
  [[nodiscard]] HOPVEC_API bool multi_label() const;
  /// Whether it was trained on targets.
  [[nodiscard]] HOPVEC_API bool regresses() const;
  /// The decoder that its relations are for, if it has any, and a row for each.
  [[nodiscard]] HOPVEC_API std::optional<Decoder> relation_decoder() const;
  [[nodiscard]] HOPVEC_API MatrixView<const float> relations() const;
  [[nodiscard]] HOPVEC_API const ModelNames& names() const;
  [[nodiscard]] HOPVEC_API Model with_names(ModelNames names) const;

  /// nodes x dimensions. An encoder that reads features embeds any graph with features of its
  /// width, which it scales as it did in training. Other encoders need the training nodes, under
  /// the same numbers; a neighbourhood encoder also embeds any nodes that follow them.
  [[nodiscard]] HOPVEC_API HostMatrix<> embed(Context& context, const Graph& graph,
                                              const Features& features = {}) const;
  /// nodes x classes: each node's predicted class, or classes if it was trained on several a node.
  /// A model with a readout needs `subgraphs`, as in Dataset, and gives a row for each.
  [[nodiscard]] HOPVEC_API Csr predict(Context& context, const Graph& graph,
                                       const Features& features, const Csr& subgraphs = {}) const;
  /// The same rows, with each class's probability. A row adds up to 1 and predict() gives its
  /// largest, or if it was trained on several classes a node, those above one half.
  [[nodiscard]] HOPVEC_API HostMatrix<> probabilities(Context& context, const Graph& graph,
                                                      const Features& features,
                                                      const Csr& subgraphs = {}) const;
  /// The same rows, with a regression's number for each.
  [[nodiscard]] HOPVEC_API std::vector<double> estimates(Context& context, const Graph& graph,
                                                         const Features& features,
                                                         const Csr& subgraphs = {}) const;

  /// These write the same to the caller's memory, on the host or the context's device. They wait
  /// for a GPU while they plan. With an Allocator they do not wait for a result that stays there.
  HOPVEC_API void embed_into(Context& context, const Graph& graph, const Features& features,
                             MatrixView<float> out) const;
  /// `out` has a column for each class, which gets 1 or 0. Unless multi_label(), it may have just
  /// one, which gets the class.
  HOPVEC_API void predict_into(Context& context, const Graph& graph, const Features& features,
                               MatrixView<std::int32_t> out, const Csr& subgraphs = {}) const;
  HOPVEC_API void probabilities_into(Context& context, const Graph& graph, const Features& features,
                                     MatrixView<float> out, const Csr& subgraphs = {}) const;
  HOPVEC_API void estimates_into(Context& context, const Graph& graph, const Features& features,
                                 Span<double> out, const Csr& subgraphs = {}) const;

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

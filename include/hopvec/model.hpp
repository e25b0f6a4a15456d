#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/context.hpp"
#include "hopvec/dataset.hpp"
#include "hopvec/graph.hpp"

namespace hopvec {

/// Text that is stored with a model. Each list is empty or has one name for each class or node.
struct ModelNames {
  std::vector<std::string> classes = {};
  std::vector<std::string> nodes = {};  ///< Of a lookup encoder's rows.
};

/// A trained encoder in host memory. It is immutable, and copies share it.
class Model {
 public:
  /// Throws Error, naming the file and the cause, unless it is a whole hopvec model.
  static Model load(const std::filesystem::path& path);
  /// Writes safetensors, whole or not at all.
  void save(const std::filesystem::path& path) const;

  /// The width of the features that it reads; 0 for a lookup encoder.
  [[nodiscard]] std::int64_t feature_width() const;
  [[nodiscard]] std::int64_t dimensions() const;
  /// 0 unless it was trained on labels.
  [[nodiscard]] std::int64_t classes() const;
  [[nodiscard]] const ModelNames& names() const;
  [[nodiscard]] Model with_names(ModelNames names) const;

  /// nodes x dimensions. An aggregation encoder embeds any graph with features of its width; a
  /// lookup encoder gives its table, and only for a graph with as many nodes.
  [[nodiscard]] HostMatrix<> embed(Context& context, const Graph& graph,
                                   const Features& features = {}) const;
  /// nodes x classes: each node's predicted class, or classes if it was trained on several a node.
  [[nodiscard]] Csr predict(Context& context, const Graph& graph, const Features& features) const;

  struct Data;
  explicit Model(std::shared_ptr<const Data> data);  ///< Internal.

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace hopvec

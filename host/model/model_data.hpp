#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hopvec/buffer.hpp"
#include "hopvec/method.hpp"
#include "hopvec/model.hpp"
#include "host/model/feature_scaling.hpp"

namespace hopvec {

/// A regression's one logit counts spreads from the mean.
struct TargetScale {
  double mean = 0;
  double spread = 0;  ///< 0 unless it is a regression.
};

/// All that decides a model's parameters and how they are used.
struct Architecture {
  Encoder encoder;
  std::int64_t inputs = 0;   ///< Features of a node, or else the training nodes.
  std::int64_t classes = 0;  ///< 0 without a classifier.
  bool multi_label = false;
  std::optional<Reduce> readout = {};  ///< If it classifies subgraphs.
  /// For a surfing encoder: each training node's share of all visits, which its PMI divides by.
  std::vector<float> visit_shares = {};
  bool relative_weights = false;  ///< Model reads each graph's weights in their weight_unit().
  FeatureScaling scaling = {};
  TargetScale targets = {};
  std::int64_t relations = 0;
  Decoder relation_decoder = Decoder::Dot;
};

struct TensorSpec {
  std::string name;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  float initial_bound = 0;  ///< It starts uniform within this of 0.
};

using Tensors = std::map<std::string, HostMatrix<>>;

struct Model::Data {
  Architecture architecture;
  std::shared_ptr<const Tensors> tensors;
  ModelNames names = {};
  std::optional<bool> directed = {};
};

inline constexpr const char* kLookupTable = "embeddings";
inline constexpr const char* kRelations = "relations";
inline constexpr const char* kClassifier = "classifier";

/// Throws Error, naming the option, if the encoder is not one that can be built.
void check_encoder(const Encoder& encoder);

std::vector<TensorSpec> tensor_specs(const Architecture& architecture);

/// An aggregation stack that classifies nodes ends in one more aggregating layer instead.
bool has_linear_classifier(const Architecture& architecture);
bool reads_features(const Encoder& encoder);
/// Whether it keeps a vector for each training node, and so embeds no other.
bool has_table(const Encoder& encoder);
bool attends(const Encoder& encoder);
bool scales_features(const Encoder& encoder);
std::int64_t embedding_width(const Encoder& encoder);

inline bool ranks_edges(const Method& method) {
  return method.loss == Loss::Softmax && std::holds_alternative<EdgeSimilarity>(method.similarity);
}
inline bool has_relations(Decoder decoder) {
  return decoder == Decoder::DistMult || decoder == Decoder::ComplEx || decoder == Decoder::TransE;
}
inline bool has_unit_rows(Decoder decoder) {
  return decoder == Decoder::Cosine || decoder == Decoder::TransE;
}

/// The model that is a table of embeddings.
Model::Data lookup_model(HostMatrix<> table, HostMatrix<> relations = {}, Decoder decoder = {});

/// Each feature's ColumnScale::shift.
std::vector<double> shifts_of(const Model& model);
/// With these in their place. Empty means zeros.
Model with_shifts(const Model& model, const std::vector<double>& shifts);

/// A matrix of weights, with the initial range of Glorot and Bengio (2010).
TensorSpec weights_spec(std::string name, std::int64_t inputs, std::int64_t outputs);

/// Adds NAME.weights and NAME.bias.
void add_layer_specs(std::vector<TensorSpec>& specs, const std::string& name, std::int64_t inputs,
                     std::int64_t outputs);

}  // namespace hopvec

#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "hopvec/buffer.hpp"
#include "host/distributed/split_rows.hpp"
#include "host/model/stage.hpp"

namespace hopvec {

/// A chain of stages, bound to one graph on one device. After its first passes it allocates
/// nothing.
class Network {
 public:
  /// Without `trained` it keeps nothing for a backward pass.
  /// With `split`, its stages compute one rank's rows, and every rank must run each pass.
  Network(Context& context, bool trained, std::shared_ptr<SplitRows> split = {})
      : context_(context), trained_(trained), split_(std::move(split)) {}

  /// The stage reads outputs(), or the network's input if it is the first.
  void add(std::unique_ptr<Stage> stage);
  /// After the last stage. From then on, outputs() has every rank's rows.
  void join_ranks();
  /// Says that the latest stage gives the embeddings.
  void mark_embeddings() { embeddings_ = outputs(); }
  [[nodiscard]] std::uint32_t size() const { return stages_.size(); }
  [[nodiscard]] bool trained() const { return trained_; }
  [[nodiscard]] bool waits() const;
  /// The rows that the first stage computes, which follow a sample.
  [[nodiscard]] std::int64_t reached() const { return stages_.front()->output().rows; }

  /// Returns outputs().
  MatrixView<const float> forward(const Pass& pass);
  /// Follows the same training pass. Turns output_gradient() into the parameters' gradients.
  void backward(const Pass& pass);
  /// Each runs a pass without dropout.
  [[nodiscard]] MatrixView<const float> embed_in_place();
  [[nodiscard]] HostMatrix<> embed() { return to_host(context_, embed_in_place()); }

  /// The logits, or the embeddings if there is no classifier.
  [[nodiscard]] MatrixView<const float> outputs() const { return stages_.back()->output(); }
  [[nodiscard]] MatrixView<float> output_gradient() { return gradients_.back().view(); }

 private:
  Context context_;
  bool trained_;
  std::shared_ptr<SplitRows> split_;
  std::vector<std::unique_ptr<Stage>> stages_;
  std::vector<Matrix<>> gradients_;  ///< Of each stage's output.
  MatrixView<const float> embeddings_;
};

}  // namespace hopvec

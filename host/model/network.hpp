#pragma once

#include <cstdint>
#include <memory>

#include "hopvec/dataset.hpp"
#include "hopvec/ops/step.hpp"
#include "host/model/model_data.hpp"
#include "host/model/parameters.hpp"

namespace hopvec {

struct Pass {
  bool training = false;  ///< Applies dropout, and keeps what a backward pass needs.
  std::uint64_t seed = 0;
  Step step = {};
};

/// An encoder with parameters, bound to one graph on one device. After its first passes it
/// allocates nothing and never waits, so a step can be replayed.
class Network {
 public:
  virtual ~Network() = default;

  virtual void forward(const Pass& pass) = 0;
  /// Follows the same training pass, and overwrites the parameters' gradients. Its argument is
  /// shaped like outputs(), and is used as work space.
  virtual void backward(const Pass& pass, MatrixView<float> output_gradient) = 0;

  /// Where forward() leaves the logits, or the embeddings if there is no classifier.
  [[nodiscard]] virtual MatrixView<const float> outputs() const = 0;
  /// Where a pass that is not training leaves the embeddings.
  [[nodiscard]] virtual MatrixView<const float> embeddings() const = 0;
};

/// Settles what `encoder` leaves to the training data. Throws Error if that lacks what it reads.
Architecture architecture_for(const Encoder& encoder, const Dataset& data);

/// The parameters must outlive it. Throws Error if the features do not fit the graph or the model.
std::unique_ptr<Network> make_network(Context& context, const Architecture& architecture,
                                      const Graph& graph, const Features& features,
                                      Parameters& parameters);

}  // namespace hopvec

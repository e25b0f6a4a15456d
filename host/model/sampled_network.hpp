#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <utility>

#include "host/model/batch_sampler.hpp"

namespace hopvec {

struct SampledShape {
  std::span<const int> fanout;  ///< Outwards from the batch.
  std::int64_t batch_size = 0;
  bool streamed = false;  ///< The graph and the features stay in host memory.
};

/// An aggregation stack, run in two ways over one set of parameters: on a batch's sampled
/// neighbourhoods to train, and on the whole graph to infer. Its home is the context that holds the
/// graph, which is the device unless it is streamed.
class SampledNetwork {
 public:
  /// Writes the batch of the step with this number, and any inlets, in the home context. It may be
  /// called a step early.
  using Fill = std::function<void(std::int64_t number)>;

  SampledNetwork(const SampledNetwork&) = delete;
  SampledNetwork& operator=(const SampledNetwork&) = delete;
  virtual ~SampledNetwork() = default;

  [[nodiscard]] Context& home() { return sampler.graph().context; }
  [[nodiscard]] virtual bool streamed() const = 0;
  /// At home. kNoNode pads it.
  [[nodiscard]] Span<NodeId> batch() { return sampler.batch(); }
  /// Where a Fill writes what its step is to find in `target`, which is packed and on the device.
  [[nodiscard]] virtual MatrixView<float> inlet(MatrixView<float> target) = 0;

  /// `train` queues the step's work, which starts with forward().
  virtual void step(std::int64_t number, std::uint64_t seed, const Fill& fill,
                    const std::function<void()>& train) = 0;
  /// Returns a row for each node of the batch.
  virtual MatrixView<const float> forward(const Pass& pass) = 0;
  /// After forward(), on the device: i where the batch's element i is a node, or else kNoNode.
  [[nodiscard]] virtual Span<const NodeId> present() const = 0;
  /// The rows of the latest sample that the first layer computes.
  [[nodiscard]] std::int64_t reached() const { return sampler.input().plans.front().rows(); }
  /// What forward() runs, for the backward pass.
  [[nodiscard]] virtual Network& sampled() = 0;

  /// These take each layer over every node and edge in turn. The outputs are at home.
  virtual MatrixView<const float> exact_outputs() = 0;
  [[nodiscard]] virtual HostMatrix<> embed() = 0;

 protected:
  SampledNetwork(PlacedGraph graph, const Architecture& architecture, const SampledShape& shape)
      : sampler(std::move(graph), shape.fanout, shape.batch_size,
                std::get<AggregationEncoder>(architecture.encoder).combine != Combine::None) {}

  BatchSampler sampler;
};

/// The setup's architecture, of an aggregation encoder, and its parameters must outlive it. Throws
/// Error if the encoder cannot be sampled in this shape.
std::unique_ptr<SampledNetwork> make_sampled_network(const NetworkSetup& setup,
                                                     const SampledShape& shape);

}  // namespace hopvec

// What crosses to the host when the data is given on the device.
#include <cuda_runtime.h>

#include "hopvec/hopvec.hpp"
#include "tests/simt/simt.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/placed_dataset.hpp"

namespace hopvec::test {
namespace {

const Allocator kStreamPool{.allocate_async =
                                [](std::size_t bytes, void* stream) {
                                  void* memory = nullptr;
                                  cudaMallocAsync(&memory, bytes,
                                                  static_cast<cudaStream_t>(stream));
                                  return memory;
                                },
                            .release_async =
                                [](void* memory, std::size_t, void* stream) {
                                  cudaFreeAsync(memory, static_cast<cudaStream_t>(stream));
                                }};

TEST(DataOnTheDevice, StaysThereAndItsAnswersAreNotWaitedFor) {
  constexpr NodeId kNodes = 600;
  Context context = tested_context({.allocator = kStreamPool});
  const PlacedDataset placed(context, communities({.nodes = kNodes}));
  const Dataset& data = placed.data;
  Method method = gcn();
  method.epochs = 1;
  auto& encoder = std::get<AggregationEncoder>(method.encoder);
  encoder.widths = {4};
  encoder.scale_features = false;  // Its sample would be all of so few rows.
  simt::counts() = {};
  const Model model = [&] {
    Trainer trainer(context, method, data);
    trainer.fit();
    return trainer.model();
  }();
  // The test nodes' logits and labels come back, but no edges and no features.
  EXPECT_LT(simt::counts().to_host.bytes,
            4 * std::min(2 * data.graph.edges(), kNodes * placed.features.cols()));

  Matrix<std::int32_t> classes(context, kNodes, 1);
  simt::counts() = {};
  model.predict_into(context, data.graph, data.features, classes.view());
  EXPECT_LT(simt::counts().to_host.bytes + simt::counts().to_device.bytes, 4 * kNodes);
  const std::int64_t run = simt::counts().kernels_run;
  context.synchronize();
  EXPECT_GE(simt::counts().kernels_run, run + 3);
}

}  // namespace
}  // namespace hopvec::test

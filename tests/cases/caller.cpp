// What the caller may supply: an allocator, indices of either width, and a layer's tape.
#include <map>

#include "hopvec/hopvec.hpp"
#include "tests/support/backend_test.hpp"
#include "tests/support/datasets.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/matrices.hpp"

namespace hopvec::test {
namespace {

using Caller = BackendTest;

/// Hands out another context's memory.
struct Pool {
  Allocator allocator(std::size_t misalignment = 0) {
    return {[this, misalignment](std::size_t bytes) -> void* {
              if (bytes > largest) return nullptr;
              Buffer<char> block(source, static_cast<std::int64_t>(bytes + misalignment));
              char* memory = block.data() + misalignment;
              blocks[memory] = std::move(block);
              return memory;
            },
            [this, misalignment](void* memory, std::size_t bytes) {
              EXPECT_EQ(blocks[memory].size(), bytes + misalignment);
              blocks.erase(memory);
            }};
  }

  Context source;
  std::size_t largest = 1 << 30;
  std::map<void*, Buffer<char>> blocks = {};
};

TEST_F(Caller, SuppliesEveryByteOfATrainingRunAndGetsItBack) {
  Pool pool{tested};
  {
    Context context = tested_context({.allocator = pool.allocator()});
    Method method = sage();
    method.epochs = 3;
    std::get<AggregationEncoder>(method.encoder).widths = {8};
    Trainer trainer(context, method, communities());
    trainer.fit();
    EXPECT_GT(context.memory().bytes, 0U);
    EXPECT_EQ(context.memory().bytes, tested.memory().bytes);
    EXPECT_EQ(context.memory().allocations, tested.memory().allocations);
  }
  EXPECT_TRUE(pool.blocks.empty());
}

TEST_F(Caller, HearsOfAnAllocatorThatIsFullOrMisaligned) {
  Pool pool{tested, 1024};
  Context full = tested_context({.allocator = pool.allocator()});
  EXPECT_THROW(Buffer<char>(full, 1025), OutOfMemory);
  EXPECT_EQ(Buffer<char>(full, 1024).size(), 1024);

  Context misaligned = tested_context({.allocator = pool.allocator(4)});
  EXPECT_TRUE(fails_with("not aligned", [&] { Buffer<char>(misaligned, 8); }));
  EXPECT_TRUE(pool.blocks.empty());
}

template <typename Offset, typename Index>
Csr through_device(Context& context, std::int64_t cols, const std::vector<Offset>& offsets,
                   const std::vector<Index>& indices, const std::vector<float>& weights = {}) {
  const Buffer<Offset> own_offsets(context, offsets);
  const Buffer<Index> own_indices(context, indices);
  const Buffer<float> own_weights(context, weights);
  return to_csr(context, cols, own_offsets.view(), own_indices.view(), own_weights.view());
}

template <typename Offset, typename Index>
void expect_same_matrix(Context& context) {
  const Csr csr = through_device<Offset, Index>(context, 5, {0, 2, 2, 3}, {4, 0, 1}, {1, 2, 3});
  EXPECT_EQ(std::pair(csr.rows, csr.cols), (std::pair<std::int64_t, std::int64_t>(3, 5)));
  EXPECT_EQ(csr.offsets, (std::vector<std::int64_t>{0, 2, 2, 3}));
  EXPECT_EQ(csr.indices, (std::vector<NodeId>{4, 0, 1}));
  EXPECT_EQ(csr.weights, (std::vector<float>{1, 2, 3}));
}

TEST_F(Caller, GivesIndicesOfEitherWidth) {
  expect_same_matrix<std::int32_t, std::int32_t>(tested);
  expect_same_matrix<std::int32_t, std::int64_t>(tested);
  expect_same_matrix<std::int64_t, std::int32_t>(tested);
  expect_same_matrix<std::int64_t, std::int64_t>(tested);
}

TEST_F(Caller, HearsOfAMalformedMatrix) {
  using Wide = std::vector<std::int64_t>;
  const auto refuses = [&](const char* words, const Wide& offsets, const Wide& indices) {
    return fails_with(words, [&] { through_device(tested, 3, offsets, indices); });
  };
  EXPECT_TRUE(refuses("offsets", {}, {}));
  EXPECT_TRUE(refuses("from 0 to its 2 entries", {0, 1}, {0, 1}));
  EXPECT_TRUE(refuses("fall", {0, 2, 1, 2}, {0, 1}));
  EXPECT_TRUE(refuses("index 3", {0, 1}, {3}));
  EXPECT_TRUE(refuses("index -1", {0, 1}, {-1}));
  EXPECT_TRUE(refuses("4294967297", {0, 1}, {(1LL << 32) + 1}));
}

TEST_F(Caller, KeepsTwoPassesOfALayerInFlightOnItsOwnTapes) {
  constexpr int kNodes = 20;
  constexpr int kWidth = 8;
  struct Pass {
    Context context;
    Matrix<> x;
    Matrix<> y{context, kNodes, kWidth};
    Matrix<> aggregate{context, kNodes, kWidth};
    Matrix<std::int32_t> argmax{context, kNodes, kWidth + 1};  // Less aligned than the rest.
    Buffer<float> norms{context, kNodes};
    LayerTape tape{aggregate.view(), argmax.view().col_block(1, kWidth), norms.view()};
  };
  const AggregationPlan plan(tested, random_csr({kNodes, kNodes}).view(), {Reduce::Max});
  const Matrix<> weights(tested, random_matrix(2 * kWidth, kWidth, 1).view());
  for (const auto strategy : {LayerStrategy::Fused, LayerStrategy::AggregateFirst}) {
    const LayerOptions options{kWidth, 0, kWidth, Combine::Concat, {.normalize = true}, strategy};
    Pass first{tested, {tested, random_matrix(kNodes, kWidth, 2).view()}};
    Pass second{tested, {tested, random_matrix(kNodes, kWidth, 3).view()}};
    const LayerInputs<> inputs{first.x.view(), first.x.view(), weights.view()};
    const auto gradients = [&](Layer& layer, const std::optional<LayerTape>& tape) {
      Matrix<> of_y(tested, random_matrix(kNodes, kWidth, 4).view());
      Matrix<> of_x(tested, kNodes, kWidth);
      Matrix<> of_weights(tested, 2 * kWidth, kWidth);
      layer.backward(tested, inputs, first.y.view(), of_y.view(),
                     {of_x.view(), of_x.view(), of_weights.view()}, tape);
      return std::pair(to_host(tested, of_x.view()).values,
                       to_host(tested, of_weights.view()).values);
    };
    Layer layer(tested, plan, options);
    layer.forward(tested, inputs, first.y.view());
    const auto expected = gradients(layer, {});

    layer.forward(tested, inputs, first.y.view(), first.tape);
    layer.forward(tested, LayerInputs<>{second.x.view(), second.x.view(), weights.view()},
                  second.y.view(), second.tape);
    Layer other(tested, plan, options);
    EXPECT_EQ(gradients(other, first.tape), expected);
    EXPECT_NE(gradients(other, second.tape), expected);
    EXPECT_TRUE(fails_with("the tape's", [&] { gradients(other, LayerTape{}); }));
  }
}

}  // namespace
}  // namespace hopvec::test

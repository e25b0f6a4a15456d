#include <cstdlib>
#include <thread>

#include "tests/c/c_test.hpp"
#include "tests/support/graphs.hpp"

namespace hopvec::test {
namespace {

using CBoundary = CTest;

// Released layouts. A struct with a struct_size may grow; nothing else may change.
static_assert(sizeof(hopvec_matrix) == 40 && sizeof(hopvec_csr) == 64);
static_assert(sizeof(hopvec_pair_tables) == 80 && sizeof(hopvec_coo) == 48);
#define ENDS_AT(type, field, bytes) \
  static_assert(offsetof(type, field) + sizeof(type::field) == (bytes) && (bytes) % 8 == 0)
ENDS_AT(hopvec_context_options, allocator_state, 72);
ENDS_AT(hopvec_aggregation_plan_options, forward_only, 16);
ENDS_AT(hopvec_aggregation_plan_options, trusted, 24);
ENDS_AT(hopvec_topology_options, trusted, 24);
ENDS_AT(hopvec_aggregate_options, accumulate, 56);
ENDS_AT(hopvec_aggregate_options, values, 96);
ENDS_AT(hopvec_layer_options, forward_only, 48);
ENDS_AT(hopvec_layer_arrays, bias, 168);
ENDS_AT(hopvec_layer_arrays, edge_values, 208);
ENDS_AT(hopvec_walk_options, starts, 32);
ENDS_AT(hopvec_pairs, negatives, 80);
ENDS_AT(hopvec_pair_loss_options, scale, 24);
ENDS_AT(hopvec_skipgram_options, first_walk, 40);
ENDS_AT(hopvec_dataset, parts, 104);
ENDS_AT(hopvec_train_options, progress_state, 40);
ENDS_AT(hopvec_training_report, test_accuracy, 40);
ENDS_AT(hopvec_model_info, classes, 32);

hopvec_status try_context(const hopvec_context_options* options) {
  hopvec_context* context = nullptr;
  const hopvec_status status = hopvec_context_create(options, &context);
  EXPECT_EQ(context != nullptr, status == HOPVEC_OK);
  hopvec_context_destroy(context);
  return status;
}

TEST_F(CBoundary, ReadsTheStructsOfOlderAndNewerPrograms) {
  EXPECT_TRUE(works(try_context(nullptr)));
  hopvec_context_options older{.struct_size = 16, .device = "cpu", .threads = -7};
  EXPECT_TRUE(works(try_context(&older)));
  older.struct_size = sizeof older;
  EXPECT_TRUE(refused("threads", try_context(&older)));
  older.struct_size = 0;
  EXPECT_TRUE(refused("struct_size of 0", try_context(&older)));

  struct {
    hopvec_context_options known;
    std::int64_t added;
  } newer{{.struct_size = sizeof newer}, 0};
  EXPECT_TRUE(works(try_context(&newer.known)));
  newer.added = 1;
  EXPECT_TRUE(refused("later version", try_context(&newer.known)));
}

TEST_F(CBoundary, NamesWhatIsNullOrMalformed) {
  Csr csr = csr_of(2, {{0, 1}, {1}});
  hopvec_csr rows = c_view(csr);
  hopvec_aggregation_plan* plan = nullptr;
  const auto create = [&](const hopvec_aggregation_plan_options* options = nullptr) {
    return hopvec_aggregation_plan_create(context, &rows, options, &plan);
  };
  EXPECT_TRUE(refused("context is null", hopvec_synchronize(nullptr)));
  EXPECT_TRUE(refused("handle is null", hopvec_context_create(nullptr, nullptr)));
  EXPECT_TRUE(refused("plan is null", hopvec_aggregate(context, nullptr, {}, {}, nullptr)));
  const hopvec_aggregation_plan_options unknown{sizeof unknown, 9};
  EXPECT_TRUE(refused("reduce is 9", create(&unknown)));
  csr.indices[2] = 2;
  EXPECT_TRUE(refused("index 2", create()));
  rows.indices = nullptr;
  EXPECT_TRUE(refused("null", create()));
  rows.index_type = HOPVEC_FLOAT32;
  EXPECT_TRUE(refused("index_type", create()));
  EXPECT_EQ(plan, nullptr);
}

TEST_F(CBoundary, KeepsAMessageForEachThread) {
  const hopvec_status status = hopvec_synchronize(nullptr);
  hopvec_model* model = nullptr;
  std::thread([&] { EXPECT_TRUE(refused("path", hopvec_model_load(nullptr, &model))); }).join();
  EXPECT_TRUE(refused("context is null", status));
}

TEST_F(CBoundary, UsesTheCallersAllocatorAndOutlivesItsContext) {
  std::size_t held = 0;
  hopvec_context_options options{.struct_size = sizeof options,
                                 .memory_limit = 4096,
                                 .allocate =
                                     [](void* state, std::size_t bytes) {
                                       *static_cast<std::size_t*>(state) += bytes;
                                       return std::aligned_alloc(64, (bytes + 63) / 64 * 64);
                                     },
                                 .release =
                                     [](void* state, void* memory, std::size_t bytes) {
                                       *static_cast<std::size_t*>(state) -= bytes;
                                       std::free(memory);
                                     },
                                 .allocator_state = &held};
  hopvec_context_options half_given = options;
  half_given.release = nullptr;
  EXPECT_TRUE(refused("release", try_context(&half_given)));
  hopvec_context* own = nullptr;
  ASSERT_TRUE(works(hopvec_context_create(&options, &own)));
  const std::vector<float> weights(4096, 1);
  hopvec_node_distribution* noise = nullptr;
  EXPECT_TRUE(refused("limit of 4096",
                      hopvec_node_distribution_create(own, weights.data(), 4096, &noise),
                      HOPVEC_OUT_OF_MEMORY));
  ASSERT_TRUE(works(hopvec_node_distribution_create(own, weights.data(), 8, &noise)));
  hopvec_context_destroy(own);
  EXPECT_GT(held, 0U);
  hopvec_node_distribution_destroy(noise);
  EXPECT_EQ(held, 0U);
}

}  // namespace
}  // namespace hopvec::test

/* hopvec's C interface, in libhopvec_c. Its binary interface is stable.
 *
 * The C++ headers define each operation in full. Here, what differs:
 * - A function that can fail returns a status, and never throws.
 * - A struct that starts with `struct_size` may grow. Zero it and set that field to its sizeof.
 *   A field left at zero takes its default, and a null pointer to options takes them all.
 * - Arrays are on the context's device, unless said otherwise. An optional one may be null.
 * - Each handle is destroyed by its own function, in any order. Destroying null does nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "hopvec/export.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming): C has no namespaces. */

typedef enum hopvec_status {
  HOPVEC_OK = 0,
  HOPVEC_ERROR = 1,
  HOPVEC_OUT_OF_MEMORY = 2, /* The context stays usable. */
  HOPVEC_STOPPED = 3        /* The progress callback asked for it. */
} hopvec_status;

/* The message of this thread's latest failure, valid until its next. */
HOPVEC_API const char* hopvec_last_error(void);
HOPVEC_API const char* hopvec_version(void);

enum { HOPVEC_FLOAT32 = 0, HOPVEC_BFLOAT16 = 1, HOPVEC_INT32 = 2, HOPVEC_INT64 = 3 };

/* Row-major. An optional matrix is left out by leaving it all zeros. */
typedef struct hopvec_matrix {
  void* data;
  int64_t rows;
  int64_t cols;
  int64_t stride; /* Elements from one row's start to the next; 0 means cols. */
  int32_t type;
} hopvec_matrix;

/* Compressed sparse rows. A plan checks and copies them. */
typedef struct hopvec_csr {
  int64_t rows;
  int64_t cols;
  int64_t entries;
  const void* offsets; /* rows + 1 */
  const void* indices;
  const float* weights; /* Optional. */
  int32_t offset_type;  /* HOPVEC_INT32 or HOPVEC_INT64, as is index_type. */
  int32_t index_type;
  int32_t on_host; /* Otherwise on the context's device. */
} hopvec_csr;

/* Contexts. Use each from one thread at a time. */

typedef struct hopvec_context hopvec_context;

typedef struct hopvec_context_options {
  size_t struct_size;
  const char* device; /* "cpu" (the default), "cuda", "cuda:N" or "auto". */
  int32_t threads;
  int32_t deterministic;
  int32_t strict_fp32;
  int32_t use_stream; /* Queue work on `stream`, a cudaStream_t, which may be null. */
  void* stream;
  size_t memory_limit;
  /* Both or neither. `allocate` returns memory that is aligned to 64 bytes, or null. */
  void* (*allocate)(void* allocator_state, size_t bytes);
  void (*release)(void* allocator_state, void* memory, size_t bytes);
  void* allocator_state;
  int32_t bf16;      /* Precision::Bf16. Not with strict_fp32. */
  int32_t no_tuning; /* hopvec_train times nothing. */
  /* In place of `allocate` and `release`, for cudaMallocAsync or RMM: these get the stream too. */
  void* (*allocate_async)(void* allocator_state, size_t bytes, void* stream);
  void (*release_async)(void* allocator_state, void* memory, size_t bytes, void* stream);
} hopvec_context_options;

HOPVEC_API hopvec_status hopvec_context_create(const hopvec_context_options* options,
                                               hopvec_context** context);
HOPVEC_API void hopvec_context_destroy(hopvec_context* context);
HOPVEC_API hopvec_status hopvec_synchronize(hopvec_context* context);
/* Later calls are queued on this cudaStream_t, after what is queued on the old one. */
HOPVEC_API hopvec_status hopvec_context_set_stream(hopvec_context* context, void* stream);

/* Aggregation. Row v of the matrix lists the nodes that v reads from. */

typedef struct hopvec_topology hopvec_topology;

/* Edge e lets row row_indices[e] read column col_indices[e]. */
typedef struct hopvec_coo {
  int64_t rows;
  int64_t cols;
  int64_t entries;
  const void* row_indices;
  const void* col_indices;
  int32_t index_type; /* HOPVEC_INT32 or HOPVEC_INT64. */
  int32_t on_host;    /* Otherwise on the context's device. */
} hopvec_coo;

enum {
  HOPVEC_SELF_LOOPS_AS_GIVEN = 0,
  HOPVEC_SELF_LOOPS_WHERE_MISSING = 1,
  HOPVEC_SELF_LOOPS_EXACTLY_ONE = 2,
  HOPVEC_SELF_LOOPS_ONE_MORE = 3
};

typedef struct hopvec_topology_options {
  size_t struct_size;
  int64_t self_loops;
  int32_t reused;
  int32_t trusted;
} hopvec_topology_options;

HOPVEC_API hopvec_status hopvec_topology_from_coo(hopvec_context* context, const hopvec_coo* edges,
                                                  const hopvec_topology_options* options,
                                                  hopvec_topology** topology);
/* The weights are not read. */
HOPVEC_API hopvec_status hopvec_topology_from_csr(hopvec_context* context, const hopvec_csr* rows,
                                                  const hopvec_topology_options* options,
                                                  hopvec_topology** topology);
/* Renumbers a square topology by its communities; edges keep their order. old_ids receives the old
 * number of each new node, and new_ids the reverse: `nodes` of each, on the context's device. */
HOPVEC_API hopvec_status hopvec_topology_reordered(hopvec_context* context,
                                                   const hopvec_topology* topology,
                                                   int32_t* old_ids, int32_t* new_ids,
                                                   int64_t nodes, hopvec_topology** reordered);
HOPVEC_API void hopvec_topology_destroy(hopvec_topology* topology);

typedef struct hopvec_aggregation_plan hopvec_aggregation_plan;

enum {
  HOPVEC_REDUCE_SUM = 0,
  HOPVEC_REDUCE_MEAN = 1,
  HOPVEC_REDUCE_MAX = 2,
  HOPVEC_REDUCE_GCN = 3
};

typedef struct hopvec_aggregation_plan_options {
  size_t struct_size;
  int32_t reduce;
  int32_t forward_only;
  float loop_weight; /* 0 means 1. */
  int32_t trusted;
} hopvec_aggregation_plan_options;

typedef struct hopvec_aggregate_options {
  size_t struct_size;
  hopvec_matrix argmax; /* HOPVEC_INT32. The backward pass of a maximum needs it. */
  int64_t accumulate;
  hopvec_matrix values; /* Optional; one row, with a value for each edge. */
} hopvec_aggregate_options;

HOPVEC_API hopvec_status hopvec_aggregation_plan_create(
    hopvec_context* context, const hopvec_csr* rows, const hopvec_aggregation_plan_options* options,
    hopvec_aggregation_plan** plan);
/* values: optional; one row, with a value for each edge. */
HOPVEC_API hopvec_status hopvec_aggregation_plan_from_topology(
    hopvec_context* context, const hopvec_topology* topology, hopvec_matrix values,
    const hopvec_aggregation_plan_options* options, hopvec_aggregation_plan** plan);
HOPVEC_API void hopvec_aggregation_plan_destroy(hopvec_aggregation_plan* plan);
/* type: that of x, HOPVEC_FLOAT32 or HOPVEC_BFLOAT16. */
HOPVEC_API hopvec_status hopvec_tune(hopvec_context* context, const hopvec_aggregation_plan* plan,
                                     int64_t width, int32_t type);
/* x may be HOPVEC_BFLOAT16. */
HOPVEC_API hopvec_status hopvec_aggregate(hopvec_context* context,
                                          const hopvec_aggregation_plan* plan, hopvec_matrix x,
                                          hopvec_matrix out,
                                          const hopvec_aggregate_options* options);
HOPVEC_API hopvec_status hopvec_aggregate_backward(hopvec_context* context,
                                                   const hopvec_aggregation_plan* plan,
                                                   hopvec_matrix out_gradient,
                                                   hopvec_matrix x_gradient,
                                                   const hopvec_aggregate_options* options);
/* values_gradient: one row. */
HOPVEC_API hopvec_status hopvec_aggregate_values_backward(hopvec_context* context,
                                                          const hopvec_aggregation_plan* plan,
                                                          hopvec_matrix x,
                                                          hopvec_matrix out_gradient,
                                                          hopvec_matrix values_gradient,
                                                          const hopvec_aggregate_options* options);
HOPVEC_API hopvec_status hopvec_edge_dot(hopvec_context* context,
                                         const hopvec_aggregation_plan* plan, hopvec_matrix a,
                                         hopvec_matrix b, float* out, int64_t entries);

/* The fused layer. */

typedef struct hopvec_layer hopvec_layer;

enum { HOPVEC_COMBINE_CONCAT = 0, HOPVEC_COMBINE_SUM = 1, HOPVEC_COMBINE_NONE = 2 };
enum {
  HOPVEC_ACTIVATION_IDENTITY = 0,
  HOPVEC_ACTIVATION_RELU = 1,
  HOPVEC_ACTIVATION_TANH = 2,
  HOPVEC_ACTIVATION_SIGMOID = 3
};

typedef struct hopvec_layer_options {
  size_t struct_size;
  int64_t neighbor_width;
  int64_t self_width;
  int64_t out_width;
  int32_t combine;
  int32_t activation;
  int32_t normalize;
  int32_t forward_only;
} hopvec_layer_options;

/* A layer's inputs, or their gradients, each of which is optional. */
typedef struct hopvec_layer_arrays {
  size_t struct_size;
  hopvec_matrix neighbors; /* As inputs, this and self may both be HOPVEC_BFLOAT16. */
  hopvec_matrix self;
  hopvec_matrix weights;
  hopvec_matrix bias;        /* Optional; one row. */
  hopvec_matrix edge_values; /* Optional; one row. */
} hopvec_layer_arrays;

HOPVEC_API hopvec_status hopvec_layer_create(hopvec_context* context,
                                             const hopvec_aggregation_plan* plan,
                                             const hopvec_layer_options* options,
                                             hopvec_layer** layer);
HOPVEC_API void hopvec_layer_destroy(hopvec_layer* layer);
HOPVEC_API hopvec_status hopvec_layer_forward(hopvec_context* context, hopvec_layer* layer,
                                              const hopvec_layer_arrays* inputs, hopvec_matrix y);
/* Of the latest forward pass. y_gradient is used as work space. */
HOPVEC_API hopvec_status hopvec_layer_backward(hopvec_context* context, hopvec_layer* layer,
                                               const hopvec_layer_arrays* inputs, hopvec_matrix y,
                                               hopvec_matrix y_gradient,
                                               const hopvec_layer_arrays* gradients);

/* Attention. */

enum { HOPVEC_SCORE_GAT = 0, HOPVEC_SCORE_GATV2 = 1, HOPVEC_SCORE_DOT = 2 };

typedef struct hopvec_attention_options {
  size_t struct_size;
  int32_t score;
  int32_t heads;        /* 1 by default. */
  float negative_slope; /* 0.2 by default. */
  int32_t zero_slope;   /* Makes it 0. */
  float scale;          /* 1 by default. */
  float dropout;
  uint64_t seed;
  uint64_t step;
  const uint64_t* step_counter; /* Optional; added to `step`, so that a replay draws afresh. */
} hopvec_attention_options;

/* The inputs, or their gradients. */
typedef struct hopvec_attention_arrays {
  size_t struct_size;
  hopvec_matrix queries;
  hopvec_matrix keys;
  hopvec_matrix values;
  hopvec_matrix score_weights; /* One row. */
  hopvec_matrix edge_terms;
  hopvec_matrix edge_features;
  hopvec_matrix edge_weights;
} hopvec_attention_arrays;

/* statistics and coefficients are optional. */
HOPVEC_API hopvec_status hopvec_attention(hopvec_context* context,
                                          const hopvec_aggregation_plan* plan,
                                          const hopvec_attention_arrays* inputs, hopvec_matrix out,
                                          hopvec_matrix statistics, hopvec_matrix coefficients,
                                          const hopvec_attention_options* options);
/* coefficients_gradient is optional. */
HOPVEC_API hopvec_status hopvec_attention_backward(
    hopvec_context* context, const hopvec_aggregation_plan* plan,
    const hopvec_attention_arrays* inputs, hopvec_matrix out_gradient, hopvec_matrix statistics,
    hopvec_matrix coefficients_gradient, const hopvec_attention_arrays* gradients,
    const hopvec_attention_options* options);

/* Sampled neighbourhoods. */

typedef struct hopvec_neighbor_sampler hopvec_neighbor_sampler;
typedef struct hopvec_neighbor_sample hopvec_neighbor_sample;

typedef struct hopvec_neighbor_sample_options {
  size_t struct_size;
  int64_t hops;
  const int32_t* fanout; /* On the host; one for each hop, and -1 for all neighbours. */
  int32_t replace;
  int32_t disjoint;
  uint64_t seed;
  uint64_t step;
} hopvec_neighbor_sample_options;

/* They last as long as their sample. */
typedef struct hopvec_neighbor_sample_arrays {
  size_t struct_size;
  int64_t node_count;
  int64_t edge_count;
  const int32_t* nodes;
  const int32_t* seeds; /* Null unless it is disjoint. */
  const int32_t* sources;
  const int32_t* targets;
  const int64_t* edges;
  const int64_t* node_counts; /* On the host; hops + 1. */
  const int64_t* edge_counts; /* On the host; hops. */
  const hopvec_topology* topology;
} hopvec_neighbor_sample_arrays;

/* weights: optional; one row, with a weight for each edge. */
HOPVEC_API hopvec_status hopvec_neighbor_sampler_create(hopvec_context* context,
                                                        const hopvec_topology* topology,
                                                        hopvec_matrix weights,
                                                        hopvec_neighbor_sampler** sampler);
HOPVEC_API void hopvec_neighbor_sampler_destroy(hopvec_neighbor_sampler* sampler);
HOPVEC_API hopvec_status hopvec_sample_neighbors(hopvec_context* context,
                                                 const hopvec_neighbor_sampler* sampler,
                                                 const int32_t* seeds, int64_t seed_count,
                                                 const hopvec_neighbor_sample_options* options,
                                                 hopvec_neighbor_sample** sample);
HOPVEC_API hopvec_status hopvec_neighbor_sample_get(const hopvec_neighbor_sample* sample,
                                                    hopvec_neighbor_sample_arrays* arrays);
HOPVEC_API void hopvec_neighbor_sample_destroy(hopvec_neighbor_sample* sample);

/* Random walks. Row v of the matrix lists the nodes that v leads to. */

typedef struct hopvec_walk_plan hopvec_walk_plan;

typedef struct hopvec_walk_options {
  size_t struct_size;
  uint64_t seed;
  int64_t first_walk;
  const int32_t* starts; /* Optional; one for each walk. */
} hopvec_walk_options;

HOPVEC_API hopvec_status hopvec_walk_plan_create(hopvec_context* context, const hopvec_csr* rows,
                                                 double p, double q, hopvec_walk_plan** plan);
HOPVEC_API void hopvec_walk_plan_destroy(hopvec_walk_plan* plan);
/* walks: HOPVEC_INT32, padded with -1 after a dead end. */
HOPVEC_API hopvec_status hopvec_random_walks(hopvec_context* context, const hopvec_walk_plan* plan,
                                             hopvec_matrix walks,
                                             const hopvec_walk_options* options);

/* The pairwise loss, and skip-gram. */

enum { HOPVEC_DECODER_DOT = 0, HOPVEC_DECODER_SQUARED_DISTANCE = 1 };
enum { HOPVEC_LOSS_NEGATIVE_SAMPLING = 0, HOPVEC_LOSS_LOGISTIC = 1, HOPVEC_LOSS_SQUARED = 2 };

typedef struct hopvec_pairs {
  size_t struct_size;
  int64_t count;
  const int32_t* sources;
  const int32_t* targets;
  const float* values;     /* Optional. */
  hopvec_matrix negatives; /* Optional; HOPVEC_INT32, with a row for each pair. */
} hopvec_pairs;

typedef struct hopvec_pair_tables {
  hopvec_matrix sources;
  hopvec_matrix targets;
} hopvec_pair_tables;

typedef struct hopvec_pair_loss_options {
  size_t struct_size;
  int32_t decoder;
  int32_t loss;
  double scale; /* 1 by default. */
} hopvec_pair_loss_options;

/* Adds to `gradients` and to loss[0], which are both optional. */
HOPVEC_API hopvec_status hopvec_pair_loss(hopvec_context* context, const hopvec_pairs* pairs,
                                          const hopvec_pair_tables* tables,
                                          const hopvec_pair_tables* gradients, double* loss,
                                          const hopvec_pair_loss_options* options);

/* Queries against candidates, as hopvec/ops/candidates.hpp defines them. */

typedef struct hopvec_softmax {
  size_t struct_size;
  hopvec_matrix queries;
  hopvec_matrix candidates;
  const int32_t* targets; /* Either these, one for each query, or `positives`. */
  hopvec_matrix positives;
  const float* bias;    /* Optional; one for each candidate. */
  const float* weights; /* Optional; one for each query. */
  double temperature;   /* 1 by default. */
} hopvec_softmax;

typedef struct hopvec_softmax_gradients {
  hopvec_matrix queries;
  hopvec_matrix candidates;
  hopvec_matrix positives;
} hopvec_softmax_gradients;

/* Overwrites `gradients` and each query's loss, which are both optional. */
HOPVEC_API hopvec_status hopvec_candidate_softmax(hopvec_context* context,
                                                  const hopvec_softmax* softmax,
                                                  const hopvec_softmax_gradients* gradients,
                                                  float* losses);

enum { HOPVEC_TIES_LOWER_INDEX = 0, HOPVEC_TIES_MEAN = 1 };

typedef struct hopvec_search {
  size_t struct_size;
  hopvec_matrix queries;
  hopvec_matrix candidates;
  /* Optional: compressed rows of the candidates that each query leaves out. */
  const int64_t* excluded_offsets;
  const int32_t* excluded;
  int64_t excluded_entries;
} hopvec_search;

/* indices: HOPVEC_INT32, with k columns, and padded with -1. */
HOPVEC_API hopvec_status hopvec_top_k(hopvec_context* context, const hopvec_search* search,
                                      hopvec_matrix indices, hopvec_matrix scores);
HOPVEC_API hopvec_status hopvec_rank_targets(hopvec_context* context, const hopvec_search* search,
                                             const int32_t* targets, double* ranks, int32_t ties);

typedef struct hopvec_node_distribution hopvec_node_distribution;

typedef struct hopvec_skipgram_options {
  size_t struct_size;
  int32_t window;      /* 10 by default. */
  int32_t negatives;   /* 5 by default. */
  float learning_rate; /* 0.025 by default. */
  float learning_rate_drop;
  uint64_t seed;
  int64_t first_walk;
} hopvec_skipgram_options;

/* `weights` are on the host. */
HOPVEC_API hopvec_status hopvec_node_distribution_create(hopvec_context* context,
                                                         const float* weights, int32_t nodes,
                                                         hopvec_node_distribution** distribution);
HOPVEC_API void hopvec_node_distribution_destroy(hopvec_node_distribution* distribution);
/* Adds the loss to totals[0] and the pairs' weight to totals[1], if `totals` is given. */
HOPVEC_API hopvec_status hopvec_skipgram_update(hopvec_context* context, hopvec_matrix walks,
                                                const hopvec_node_distribution* noise,
                                                hopvec_matrix embeddings, hopvec_matrix contexts,
                                                double* totals,
                                                const hopvec_skipgram_options* options);

/* Training, and saved models. From here on, arrays are on the host unless the data says not. */

typedef struct hopvec_model hopvec_model;

enum { HOPVEC_PART_TRAIN = 0, HOPVEC_PART_VALIDATION = 1, HOPVEC_PART_TEST = 2 };

typedef struct hopvec_dataset {
  size_t struct_size;
  int32_t nodes;
  int32_t directed;
  int64_t edges;
  const int32_t* sources;
  const int32_t* targets;
  const float* weights;     /* Optional. */
  hopvec_matrix features;   /* Optional; a row for each node. */
  const int32_t* labels;    /* Optional; each node's class from 0, or -1 for none. */
  const int32_t* parts;     /* Optional; each labelled node's HOPVEC_PART. */
  const int64_t* sources64; /* Both may stand in place of `sources` and `targets`. */
  const int64_t* targets64;
  const hopvec_csr* sparse_features; /* Optional, in place of `features`. */
  /* Optional, in place of `labels`, for a regression: each node's number, or NaN for none. */
  const double* numbers;
  int32_t
      on_device; /* The arrays above are on the context's device; a hopvec_csr says so itself. */
  int32_t results_on_device; /* So is the array that a model's function writes. */
  const int32_t* relations;  /* For complex, distmult and transe: each edge's, from 0. */
  int64_t left_nodes;        /* For ranking links with two sides: the first nodes, such as users. */
} hopvec_dataset;

typedef struct hopvec_train_options {
  size_t struct_size;
  /* Words such as "dimensions=64 walk_length=40", named after the command line's flags. */
  const char* settings;
  uint64_t seed;
  /* Called after each step. Returning 0 stops training. */
  int (*progress)(void* progress_state, int64_t steps_done, int64_t steps);
  void* progress_state;
  /* Optional, with an element for each class up to the highest label. They receive its precision
   * and recall on the test nodes, or NaN if there are none. */
  double* test_precision;
  double* test_recall;
  /* Nonzero to train together with the other processes of `communicator`, which is MPI_Comm_c2f()
   * of yours. Each gives the same data and settings, and gets the same model. */
  int32_t use_communicator;
  int32_t communicator;
} hopvec_train_options;

/* A score is NaN if its part has no nodes. */
typedef struct hopvec_training_report {
  size_t struct_size;
  double loss;
  double train_accuracy;
  double validation_accuracy;
  double test_accuracy;
  double test_macro_f1;
  double majority_accuracy; /* Of giving every test node the class that is commonest among them. */
  double validation_rmse;   /* These four are of a regression, which has no accuracies. */
  double validation_r2;
  double test_rmse;
  double test_r2;
} hopvec_training_report;

typedef struct hopvec_model_info {
  size_t struct_size;
  int64_t dimensions;
  int64_t feature_width; /* 0 if it reads no features. */
  int64_t classes;       /* 0 unless it was trained on labels. */
  int64_t directed;      /* Of the training graph: 1, 0, or -1 if the file does not say. */
  int64_t multi_label;
  int64_t regression;
  int64_t
      named_classes; /* Each of these three is a count of names, which is 0 if there are none. */
  int64_t named_nodes;
  int64_t named_features;
  int64_t relations; /* 0 unless it was trained on triples. */
} hopvec_model_info;

/* It lasts as long as its model. A NUL follows it, and it may hold one. */
typedef struct hopvec_text {
  const char* bytes;
  size_t size;
} hopvec_text;

/* `method` is a name of `hopvec train` if there are labels, and otherwise of `hopvec embed`.
 * `report` is optional. Unless the status is HOPVEC_OK, there is no model. */
HOPVEC_API hopvec_status hopvec_train(hopvec_context* context, const char* method,
                                      const hopvec_dataset* data,
                                      const hopvec_train_options* options, hopvec_model** model,
                                      hopvec_training_report* report);
HOPVEC_API hopvec_status hopvec_model_load(const char* path, hopvec_model** model);
HOPVEC_API hopvec_status hopvec_model_save(const hopvec_model* model, const char* path);
HOPVEC_API void hopvec_model_destroy(hopvec_model* model);
HOPVEC_API hopvec_status hopvec_model_describe(const hopvec_model* model, hopvec_model_info* info);
HOPVEC_API hopvec_status hopvec_model_class_name(const hopvec_model* model, int64_t index,
                                                 hopvec_text* name);
HOPVEC_API hopvec_status hopvec_model_node_name(const hopvec_model* model, int64_t index,
                                                hopvec_text* name);
HOPVEC_API hopvec_status hopvec_model_relation_name(const hopvec_model* model, int64_t index,
                                                    hopvec_text* name);
/* relations: relations x dimensions, on the host. */
HOPVEC_API hopvec_status hopvec_model_relations(const hopvec_model* model, hopvec_matrix relations);
/* The table's column that a feature came from, and the category that it is 1 for. A number has an
 * empty category. */
HOPVEC_API hopvec_status hopvec_model_feature_name(const hopvec_model* model, int64_t index,
                                                   hopvec_text* column, hopvec_text* category);
/* embeddings: nodes x dimensions. */
HOPVEC_API hopvec_status hopvec_model_embed(hopvec_context* context, const hopvec_model* model,
                                            const hopvec_dataset* data, hopvec_matrix embeddings);
/* predicted: nodes x classes, HOPVEC_INT32: 1 for each predicted class, and otherwise 0. Unless the
 * model is multi_label, it may be nodes x 1, and then gets the class. */
HOPVEC_API hopvec_status hopvec_model_predict(hopvec_context* context, const hopvec_model* model,
                                              const hopvec_dataset* data, hopvec_matrix predicted);
/* probabilities: nodes x classes. */
HOPVEC_API hopvec_status hopvec_model_probabilities(hopvec_context* context,
                                                    const hopvec_model* model,
                                                    const hopvec_dataset* data,
                                                    hopvec_matrix probabilities);
/* estimates: a regression's number for each node. */
HOPVEC_API hopvec_status hopvec_model_estimates(hopvec_context* context, const hopvec_model* model,
                                                const hopvec_dataset* data, double* estimates);

/* NOLINTEND(readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

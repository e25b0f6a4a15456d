/* Embeds nodes that a saved model never saw: here a path of three, with made-up features.
 * `hopvec train --method sage --model FILE ...` writes such a model. */
#include <hopvec/hopvec.h>
#include <stdio.h>
#include <stdlib.h>

static void check(hopvec_status status) {
  if (status == HOPVEC_OK) return;
  fprintf(stderr, "%s\n", hopvec_last_error());
  exit(EXIT_FAILURE);
}

static hopvec_matrix zeros(int64_t rows, int64_t cols) {
  const hopvec_matrix matrix = {calloc(rows * cols, sizeof(float)), rows, cols, 0, HOPVEC_FLOAT32};
  if (matrix.data == NULL) abort();
  return matrix;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: embed_unseen MODEL\n");
    return EXIT_FAILURE;
  }
  hopvec_model* model = NULL;
  hopvec_model_info info = {.struct_size = sizeof info};
  check(hopvec_model_load(argv[1], &model));
  check(hopvec_model_describe(model, &info));

  const int32_t sources[] = {0, 1};
  const int32_t targets[] = {1, 2};
  const hopvec_dataset path = {.struct_size = sizeof path,
                               .nodes = 3,
                               .edges = 2,
                               .sources = sources,
                               .targets = targets,
                               .features = zeros(3, info.feature_width)};
  float* features = path.features.data;
  for (int64_t i = 0; i < path.nodes * info.feature_width; ++i) features[i] = (float)(i % 5);

  hopvec_context* context = NULL;
  const hopvec_context_options options = {.struct_size = sizeof options, .device = "auto"};
  check(hopvec_context_create(&options, &context));
  const hopvec_matrix embeddings = zeros(path.nodes, info.dimensions);
  check(hopvec_model_embed(context, model, &path, embeddings));

  const float* values = embeddings.data;
  for (int64_t i = 0; i < embeddings.rows * embeddings.cols; ++i) {
    printf("%g%c", values[i], (i + 1) % embeddings.cols == 0 ? '\n' : ' ');
  }
  free(embeddings.data);
  free(features);
  hopvec_context_destroy(context);
  hopvec_model_destroy(model);
  return EXIT_SUCCESS;
}

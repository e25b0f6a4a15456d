/* Trains on COO edges, features and labels that lie on the GPU, and leaves the predictions there.
 * All work is on this program's stream, and all memory comes from CUDA's pool for that stream. */
#include <cuda_runtime_api.h>
#include <hopvec/hopvec.h>
#include <stdio.h>
#include <stdlib.h>

enum { kNodes = 64, kClasses = 2, kWidth = 4 };

static void check(hopvec_status status) {
  if (status == HOPVEC_OK) return;
  fprintf(stderr, "%s\n", hopvec_last_error());
  exit(EXIT_FAILURE);
}

static void check_cuda(cudaError_t status) {
  if (status == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(status));
  exit(EXIT_FAILURE);
}

static void* allocate(void* state, size_t bytes, void* stream) {
  void* memory = NULL;
  (void)state;
  if (cudaMallocAsync(&memory, bytes, stream) == cudaSuccess) return memory;
  cudaGetLastError(); /* hopvec reports the lack of room. */
  return NULL;
}

static void release(void* state, void* memory, size_t bytes, void* stream) {
  (void)state;
  (void)bytes;
  cudaFreeAsync(memory, stream);
}

/* Stands for the kernels that would make your data. */
static void* upload(const void* values, size_t bytes, cudaStream_t stream) {
  void* memory = NULL;
  check_cuda(cudaMallocAsync(&memory, bytes, stream));
  check_cuda(cudaMemcpyAsync(memory, values, bytes, cudaMemcpyHostToDevice, stream));
  return memory;
}

int main(void) {
  /* Two rings, of the even nodes and of the odd ones. A quarter of the nodes have a label. */
  int64_t sources[kNodes];
  int64_t targets[kNodes];
  int32_t labels[kNodes];
  int32_t classes[kNodes] = {0};
  float features[kNodes][kWidth];
  for (int node = 0; node < kNodes; ++node) {
    sources[node] = node;
    targets[node] = (node + kClasses) % kNodes;
    labels[node] = node % 8 < kClasses ? node % kClasses : -1;
    for (int col = 0; col < kWidth; ++col) {
      features[node][col] = (float)(node * (col + 1) % 7 + 10 * ((node + col) % kClasses));
    }
  }

  cudaStream_t stream = NULL;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  void* const arrays[] = {
      upload(sources, sizeof sources, stream), upload(targets, sizeof targets, stream),
      upload(features, sizeof features, stream), upload(labels, sizeof labels, stream),
      upload(classes, sizeof classes, stream)};
  const hopvec_dataset data = {.struct_size = sizeof data,
                               .nodes = kNodes,
                               .edges = kNodes,
                               .sources64 = arrays[0],
                               .targets64 = arrays[1],
                               .features = {arrays[2], kNodes, kWidth, 0, HOPVEC_FLOAT32},
                               .labels = arrays[3],
                               .on_device = 1,
                               .results_on_device = 1};
  const hopvec_matrix predicted = {arrays[4], kNodes, 1, 0, HOPVEC_INT32};

  hopvec_context* context = NULL;
  const hopvec_context_options options = {.struct_size = sizeof options,
                                          .device = "cuda",
                                          .use_stream = 1,
                                          .stream = stream,
                                          .allocate_async = allocate,
                                          .release_async = release};
  check(hopvec_context_create(&options, &context));
  hopvec_model* model = NULL;
  const hopvec_train_options training = {.struct_size = sizeof training,
                                         .settings = "dimensions=16 epochs=30"};
  check(hopvec_train(context, "gcn", &data, &training, &model, NULL));
  check(hopvec_model_predict(context, model, &data, predicted));

  /* The predictions are only queued. Your next kernel would follow them on the stream. */
  check_cuda(
      cudaMemcpyAsync(classes, predicted.data, sizeof classes, cudaMemcpyDeviceToHost, stream));
  hopvec_model_destroy(model);
  hopvec_context_destroy(context);
  for (size_t at = 0; at < sizeof arrays / sizeof *arrays; ++at)
    check_cuda(cudaFreeAsync(arrays[at], stream));
  check_cuda(cudaStreamSynchronize(stream));
  check_cuda(cudaStreamDestroy(stream));

  int right = 0;
  for (int node = 0; node < kNodes; ++node) right += classes[node] == node % kClasses;
  printf("%d of %d nodes have their ring's class\n", right, kNodes);
  return EXIT_SUCCESS;
}

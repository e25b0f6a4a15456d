// Preloaded, it stands in for a BLAS whose products are never written.
extern "C" __attribute__((visibility("default"))) void cblas_sgemm() {}

#pragma once

namespace hopvec::kernels {

/// OpenBLAS divides its work by its thread count, which changes the rounding. Its OpenMP build
/// takes that count from the calling thread. Its pthread build has one for the whole process, which
/// is 1 for as long as any of these lives.
class SerialBlas {
 public:
  SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
  ~SerialBlas();
};

}  // namespace hopvec::kernels

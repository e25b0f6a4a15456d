#pragma once

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

/// As many blocks of the tensor-core kernel as an H100 runs at once, up to 128 columns.
inline constexpr int kH100PieceBlocks = 264;

/// The reference, with the tensor-core kernel's estimator at its stalest: in each wave every block
/// reads its rows, in bf16, and only then do their steps land. The emulator cannot show that, since
/// it runs one block after another. With one block, this is what the kernel computes.
class WaveBackend final : public ReferenceBackend {
 public:
  explicit WaveBackend(int most_blocks)
      : ReferenceBackend(ContextOptions{}), most_blocks_(most_blocks) {}

  void skipgram(const SkipGramArgs& args) override;

 private:
  int most_blocks_;
};

}  // namespace hopvec::kernels

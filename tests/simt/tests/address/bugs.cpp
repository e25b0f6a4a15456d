#include "tests/simt/tests/planted_test.hpp"

namespace hopvec::test {
namespace {

using AddressDeathTest = PlantedTest;

TEST_F(AddressDeathTest, CatchesAccessesOutOfBounds) {
  expect_caught(planted::write_past_the_end, "AddressSanitizer.*WRITE of size 4");
  expect_caught(planted::read_before_the_start, "AddressSanitizer.*READ of size 4");
  expect_caught(planted::overrun_shared_memory, "AddressSanitizer.*WRITE of size 4");
  expect_caught(planted::overrun_with_an_atomic, "out of bounds");
}

TEST_F(AddressDeathTest, CatchesAKernelOnFreedMemory) {
  const Buffer<float> other = zeros();
  float* freed = zeros().data();
  EXPECT_DEATH((planted::launch(planted::increment, freed, false, stream), tested.synchronize()),
               "AddressSanitizer");
}

TEST_F(AddressDeathTest, CatchesAMisalignedVector) {
  expect_caught(planted::misalign_a_vector, "misaligned address");
}

TEST_F(AddressDeathTest, CatchesAnIndexThatOverflows) {
  expect_caught(planted::overflow_an_index, "signed integer overflow");
}

}  // namespace
}  // namespace hopvec::test

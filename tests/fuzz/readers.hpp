#pragma once

#include <cstdint>
#include <string_view>

namespace hopvec::test {

inline constexpr int kFuzzedReaders = 4;

/// Reads `bytes` as a graph, as features, as labels and as a split, with the options that the bits
/// of `choices` pick. Returns how many succeeded. A reader may throw Error; anything else that it
/// throws, and a result that is not sound, escapes as another exception.
int try_every_reader(std::string_view bytes, std::uint8_t choices);

}  // namespace hopvec::test

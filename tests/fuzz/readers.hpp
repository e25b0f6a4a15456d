#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "host/io/input.hpp"

namespace hopvec::test {

/// `bytes` must outlive the result.
inline io::Input input_of(std::string name, std::string_view bytes) {
  return {std::move(name), [bytes](std::span<char> out) mutable {
            const std::size_t count = bytes.copy(out.data(), out.size());
            bytes.remove_prefix(count);
            return count;
          }};
}

inline constexpr int kFuzzedReaders = 4;

/// Reads `bytes` as a graph, as features, as labels and as a split, with the options that the bits
/// of `choices` pick. Returns how many succeeded. A reader may throw Error; anything else that it
/// throws, and a result that is not sound, escapes as another exception.
int try_every_reader(std::string_view bytes, std::uint8_t choices);

}  // namespace hopvec::test

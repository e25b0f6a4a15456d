// Matrix Market counts rows from 1 and hopvec from 0, so a table beside such a graph may do either.
#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "host/io/sides.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {

/// Throws Error if the `rows` of `table` name nodes by number, and none of them is 0. `matrix` is
/// NamedEdges::origin_in_doubt.
template <typename Rows, typename Name = std::identity>
void check_origin(const std::string& matrix, const std::string& table, const Rows& rows,
                  Name name = {}) {
  const auto is_zero = [](std::string_view node) { return without_side(node) == "0"; };
  const auto is_numbered = [](std::string_view node) {
    return is_whole_number(without_side(node));
  };
  require(matrix.empty() || std::ranges::any_of(rows, is_zero, name) ||
              std::ranges::none_of(rows, is_numbered, name),
          "{}: it has no node 0, so it may count the rows of {} from 1, as Matrix Market does, or "
          "from 0; say which with --count-from 1 or --count-from 0",
          table, matrix);
}

}  // namespace hopvec::io

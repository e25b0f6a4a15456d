// Takes values from the order of edges to that of entries without waiting for memory, along routes
// that are planned once.
#pragma once

#include <cstddef>

#include "kernels/backend.hpp"
#include "kernels/common/edge_values.hpp"

namespace hopvec::kernels::cpu {

/// 0 if a plain gather is as fast, because the entries are few or their edges nearly in order.
std::int64_t route_bytes(const Entries& entries);

/// With 0 threads, it takes them all.
void plan_routes(const Entries& entries, std::byte* routes, int threads);

void follow_routes(Backend& backend, const ArrangeValues& step, int threads);

}  // namespace hopvec::kernels::cpu

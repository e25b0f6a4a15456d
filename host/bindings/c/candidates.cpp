#include "hopvec/ops/candidates.hpp"

#include "host/bindings/c/boundary.hpp"

using namespace hopvec;
using namespace hopvec::c;

namespace {

CandidateSearch search_of(const hopvec_search* search, Device device) {
  const auto given = read(&present(search, "search"), "search");
  CandidateSearch result{view<const float>(given.queries, device, "queries"),
                         view<const float>(given.candidates, device, "candidates")};
  if (given.excluded_offsets == nullptr && given.excluded_entries == 0) return result;
  result.excluded = {given.queries.rows,
                     given.candidates.rows,
                     given.excluded_entries,
                     given.excluded_offsets,
                     given.excluded,
                     nullptr,
                     device};
  return result;
}

}  // namespace

hopvec_status hopvec_candidate_softmax(hopvec_context* context, const hopvec_softmax* softmax,
                                       const hopvec_softmax_gradients* gradients, float* losses) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const auto given = read(&present(softmax, "softmax"), "softmax");
    const hopvec_softmax_gradients of =
        gradients == nullptr ? hopvec_softmax_gradients{} : *gradients;
    const std::int64_t queries = given.queries.rows;
    candidate_softmax(*context,
                      {view<const float>(given.queries, device, "queries"),
                       view<const float>(given.candidates, device, "candidates"),
                       optional_span(given.targets, queries, device),
                       view<const float>(given.positives, device, "positives"),
                       optional_span(given.bias, given.candidates.rows, device),
                       optional_span(given.weights, queries, device)},
                      {view<float>(of.queries, device, "gradients.queries"),
                       view<float>(of.candidates, device, "gradients.candidates"),
                       view<float>(of.positives, device, "gradients.positives")},
                      optional_span(losses, queries, device),
                      {given.temperature == 0 ? 1 : static_cast<float>(given.temperature)});
  });
}

hopvec_status hopvec_top_k(hopvec_context* context, const hopvec_search* search,
                           hopvec_matrix indices, hopvec_matrix scores) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    top_k(*context, search_of(search, device), view<NodeId>(indices, device, "indices"),
          view<float>(scores, device, "scores"));
  });
}

hopvec_status hopvec_rank_targets(hopvec_context* context, const hopvec_search* search,
                                  const int32_t* targets, double* ranks, int32_t ties) {
  return guarded([&] {
    const Device device = present(context, "context").device();
    const CandidateSearch given = search_of(search, device);
    rank_targets(*context, given, {targets, given.queries.rows, device},
                 {ranks, given.queries.rows, device},
                 choice(ties, {Ties::LowerIndex, Ties::Mean}, "ties"));
  });
}

#include "hopvec/ops/candidates.hpp"

#include "host/bindings/python/arrays.hpp"

namespace hopvec::python {
namespace {

void run_softmax(Context& context, const Arrays<6>& inputs, const Arrays<4>& results,
                 float temperature) {
  candidate_softmax(
      context,
      {matrix<const float>(inputs[0], "queries"), matrix<const float>(inputs[1], "candidates"),
       span<const NodeId>(inputs[2], "targets"), matrix<const float>(inputs[3], "positives"),
       span<const float>(inputs[4], "bias"), span<const float>(inputs[5], "weights")},
      {matrix<float>(results[1], "a gradient"), matrix<float>(results[2], "a gradient"),
       matrix<float>(results[3], "a gradient")},
      span<float>(results[0], "the losses"), {temperature});
}

CandidateSearch search_of(const Arrays<4>& arrays) {
  CandidateSearch search{matrix<const float>(arrays[0], "queries"),
                         matrix<const float>(arrays[1], "candidates")};
  if (!arrays[2]) return search;
  const auto offsets = span<const std::int64_t>(arrays[2], "the excluded offsets");
  const auto indices = span<const NodeId>(arrays[3], "the excluded indices");
  require(offsets.size == search.queries.rows + 1 && indices.device == offsets.device,
          "excluded must have a row for each query, on their device");
  search.excluded = {search.queries.rows, search.candidates.rows, indices.size,
                     offsets.data,        indices.data,           nullptr,
                     offsets.device};
  return search;
}

void run_top_k(Context& context, const Arrays<4>& search, const Arrays<2>& results) {
  top_k(context, search_of(search), matrix<NodeId>(results[1], "indices"),
        matrix<float>(results[0], "scores"));
}

void run_rank(Context& context, const Arrays<4>& search, const Arrays<2>& arrays, bool mean_ties) {
  rank_targets(context, search_of(search), span<const NodeId>(arrays[0], "targets"),
               span<double>(arrays[1], "ranks"), mean_ties ? Ties::Mean : Ties::LowerIndex);
}

}  // namespace

void bind_candidates(nb::module_& module) {
  const nb::call_guard<nb::gil_scoped_release> unlocked;
  module.def("candidate_softmax", run_softmax, unlocked);
  module.def("top_k", run_top_k, unlocked);
  module.def("rank_targets", run_rank, unlocked);
}

}  // namespace hopvec::python

#include "host/sparse/walkable_rows.hpp"

#include <utility>

#include "host/runtime/counting_context.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

using kernels::RowFindings;

template <typename To, typename Other>
DeviceArray<To> on_device_as(Context& context, const IndexSpan& given) {
  if (const auto* same = std::get_if<Span<const To>>(&given)) return {context, *same};
  const DeviceArray<Other> other(context, std::get<Span<const Other>>(given));
  return DeviceArray(copy_indices<To>(context, other.view()));
}

/// What the steps find, and the host's copy of it.
struct Survey {
  Buffer<RowFindings> on_device;
  RowFindings on_host = {};

  RowFindings read(Context& context) {
    copy(context, on_device.view(), Span<RowFindings>{&on_host, 1});
    return on_host;
  }
};

RowFindings check_rows(Context& context, const DeviceCsr& rows, Survey& survey) {
  const GivenMatrix& given = rows.given;
  run_step(context,
           kernels::CheckOffsets{given.rows, rows.offsets.data(), survey.on_device.data()});
  const kernels::FirstPlace bad_row = survey.read(context).bad_row;
  if (bad_row.found()) given.fail_at_row(context, bad_row.place());
  run_step(context, kernels::CheckEntries{rows.cut(), given.cols, rows.indices.data(),
                                          rows.weights.data(), survey.on_device.data()});
  const RowFindings findings = survey.read(context);
  if (findings.bad_entry.found()) given.fail_at_entry(context, findings.bad_entry.place());
  if (!findings.negative_entry.found()) return findings;
  const std::int64_t entry = findings.negative_entry.place();
  fail("WalkPlan: the edge from {} to {} has the weight {}; it must not be negative",
       findings.negative_row.place(), value_at(context, rows.indices.view(), entry),
       value_at(context, given.weights, entry));
}

void sort_rows(Context& context, DeviceCsr& rows) {
  Buffer<NodeId> nodes(context, rows.given.entries());
  Buffer<float> weights(context, rows.given.weights.size);
  backend_of(context).sort_rows({rows.cut(), rows.given.cols, rows.indices.data(),
                                 rows.weights.data(), nodes.data(), weights.data()});
  rows.indices = DeviceArray(std::move(nodes));
  rows.weights = DeviceArray(std::move(weights));
}

WalkableRows merge_runs(Context& context, const DeviceCsr& rows, bool may_repeat, Survey& survey) {
  const kernels::CutRows cut = rows.cut();
  Buffer<double> continued(context, may_repeat ? cut.pieces() : 0);
  const kernels::Runs runs{rows.indices.data(), rows.weights.data(), continued.data()};
  if (may_repeat) run_step(context, kernels::SumContinuedRuns{cut, runs, continued.data()});

  Buffer<std::uint64_t> counts(context, cut.pieces());
  Buffer<std::uint64_t> largest(context, cut.rows);
  zero(context, largest.view());
  run_step(context,
           kernels::CountRuns{cut, runs, counts.data(), largest.data(), survey.on_device.data()});
  accumulate_in_place(context, counts.view());
  copy(context, counts.view().subspan(counts.size() - 1, 1),
       Span<std::uint64_t>{&survey.on_device.data()->merged_entries, 1, context.device()});
  const RowFindings findings = survey.read(context);

  const auto entries = static_cast<std::int64_t>(findings.merged_entries);
  Buffer<std::int64_t> offsets(context, cut.rows + 1);
  Buffer<NodeId> nodes(context, entries);
  Buffer<float> weights(context, findings.uneven_row.found() ? entries : 0);
  run_step(context, kernels::WriteRuns{cut, runs, counts.data(), largest.data(), offsets.data(),
                                       nodes.data(), weights.data()});
  return {DeviceArray(std::move(offsets)), DeviceArray(std::move(nodes)), std::move(weights),
          findings};
}

}  // namespace

DeviceCsr::DeviceCsr(Context& context, const GivenMatrix& matrix) : given(matrix) {
  const ProfileRange range(context, "device_csr");
  given.check_sizes();
  given.check_ends(context);  // Before anything reads as many entries as the caller claims.
  offsets = on_device_as<std::int64_t, std::int32_t>(context, given.row_array);
  indices = on_device_as<NodeId, std::int64_t>(context, given.indices);
  weights = {context, given.weights};
}

WalkableRows walkable_rows(Context& context, DeviceCsr rows) {
  Survey survey{{context, 1}};
  zero(context, survey.on_device.view());
  // What is allocated depends on the findings, which a context that only counts does not make.
  if (only_counts(context)) {
    Context host({.threads = backend_of(context).options().threads});
    survey.on_host = walkable_rows(host, {host, rows.given}).findings;
  }
  const RowFindings findings = check_rows(context, rows, survey);
  if (findings.unsorted_row.found()) sort_rows(context, rows);
  const bool may_repeat = findings.unsorted_row.found() || findings.repeating_row.found();
  if (may_repeat || rows.weights.data() != nullptr) {
    return merge_runs(context, rows, may_repeat, survey);
  }
  return {std::move(rows.offsets), std::move(rows.indices), {}, findings};
}

}  // namespace hopvec

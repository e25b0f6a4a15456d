#include "host/sparse/walkable_rows.hpp"

#include <utility>

#include "host/runtime/counting_context.hpp"
#include "host/runtime/require.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using kernels::RowFindings;

/// What the steps find, and the host's copy of it.
class Survey {
 public:
  Survey(Context& context, const DeviceCsr& rows) : context_(context), on_device_(context, 1) {
    zero(context_, on_device_.view());
    // What is allocated depends on the findings, which a context that only counts does not make.
    if (only_counts(context)) {
      Context host({.threads = backend_of(context).options().threads});
      on_host_ = walkable_rows(host, device_csr(host, rows.given, rows.checks.what)).findings;
    }
  }

  RowFindings* on_device() { return on_device_.data(); }

  const RowFindings& read() {
    copy(context_, on_device_.view(), Span<RowFindings>{&on_host_, 1});
    return on_host_;
  }

 private:
  Context& context_;
  Buffer<RowFindings> on_device_;
  RowFindings on_host_{};
};

RowFindings check_rows(Context& context, const DeviceCsr& rows, Survey& survey) {
  const CsrChecks& checks = rows.checks;
  const auto at = [&](const auto& array, std::int64_t index) {
    return value_at(context, array.view(), index);
  };
  run_step(context, kernels::CheckOffsets{checks.rows, rows.offsets.data(), survey.on_device()});
  if (const kernels::FirstPlace bad = survey.read().bad_row; bad.found()) {
    checks.row(bad.place(), at(rows.offsets, bad.place()), at(rows.offsets, bad.place() + 1));
    fail("{} changed while it was read", checks.what);
  }
  run_step(context, kernels::CheckEntries{rows.cut(), checks.cols, rows.indices.data(),
                                          rows.weights.data(), survey.on_device()});
  const RowFindings findings = survey.read();
  if (findings.bad_entry.found()) {
    const std::int64_t entry = findings.bad_entry.place();
    checks.entry(entry, at(rows.indices, entry),
                 rows.weights.data() == nullptr ? 1 : at(rows.weights, entry));
    fail("{} changed while it was read", checks.what);
  }
  if (findings.negative_entry.found()) {
    const std::int64_t entry = findings.negative_entry.place();
    fail("WalkPlan: the edge from {} to {} has the weight {}; it must not be negative",
         findings.negative_row.place(), at(rows.indices, entry), at(rows.weights, entry));
  }
  return findings;
}

void sort_rows(Context& context, DeviceCsr& rows) {
  Buffer<NodeId> nodes(context, rows.checks.entries);
  Buffer<float> weights(context, rows.weights.view().size);
  backend_of(context).sort_rows({rows.cut(), rows.checks.cols, rows.indices.data(),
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
           kernels::CountRuns{cut, runs, counts.data(), largest.data(), survey.on_device()});
  accumulate_in_place(context, counts.view());
  copy(context, counts.view().subspan(counts.size() - 1, 1),
       Span<std::uint64_t>{&survey.on_device()->merged_entries, 1, context.device()});
  const RowFindings findings = survey.read();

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

WalkableRows walkable_rows(Context& context, DeviceCsr rows) {
  Survey survey(context, rows);
  const RowFindings findings = check_rows(context, rows, survey);
  if (findings.unsorted_row.found()) sort_rows(context, rows);
  const bool may_repeat = findings.unsorted_row.found() || findings.repeating_row.found();
  if (may_repeat || rows.weights.data() != nullptr) {
    return merge_runs(context, rows, may_repeat, survey);
  }
  return {std::move(rows.offsets), std::move(rows.indices), {}, findings};
}

}  // namespace hopvec

#include "host/sparse/topology.hpp"

#include <algorithm>

#include "host/runtime/access.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/device_csr.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using namespace kernels;

/// A caller's array where the steps can read it.
class GivenArray {
 public:
  GivenArray(Context& context, const IndexSpan& given) : context_(context), given_(given) {
    const auto place = [&]<typename T>(Span<const T> span) {
      const auto* bytes = reinterpret_cast<const std::byte*>(span.data);
      bytes_ = {context, {bytes, span.size * std::int64_t{sizeof(T)}, span.device}};
    };
    std::visit(place, given);
  }

  [[nodiscard]] AnyIndices view() const { return {bytes_.data(), given_.index() == 1}; }
  /// Waits for it.
  std::int64_t operator[](std::int64_t at) const {
    return std::visit([&](auto span) -> std::int64_t { return value_at(context_, span, at); },
                      given_);
  }

 private:
  Context& context_;
  IndexSpan given_;
  DeviceArray<std::byte> bytes_;
};

void report_faults(const CsrChecks& checks, const TopologyFindings& findings, bool compressed,
                   const GivenArray& rows, const GivenArray& cols) {
  if (findings.bad_row.found()) {
    const std::int64_t row = findings.bad_row.place();
    if (!compressed) checks.row(row, 0, checks.entries);
    checks.ends(rows[0], rows[checks.rows]);
    checks.row(row, rows[row], rows[row + 1]);
  } else if (findings.bad_edge.found()) {
    const std::int64_t edge = findings.bad_edge.place();
    const std::int64_t row = compressed ? 0 : rows[edge];
    require(in_range(row, checks.rows), "{} has the row index {} at entry {}, but {} rows",
            checks.what, row, edge, checks.rows);
    checks.entry(edge, cols[edge], 1);
  } else {
    return;
  }
  fail("{} changed while it was read", checks.what);
}

bool looks_for_order(const TopologyOptions& options, CsrView csr) {
  return options.reused && csr.rows == csr.cols &&
         (!options.trusted || csr.device.kind == DeviceKind::Cpu);
}

Topology make_topology(Context& context, const CsrChecks& checks, bool compressed,
                       const IndexSpan& row_span, const IndexSpan& col_span,
                       const TopologyOptions& options) {
  const OpCall call(context, checks.what);
  const SelfLoops loops = options.self_loops;
  const std::int64_t added = loops == SelfLoops::AsGiven ? 0 : checks.rows;
  call.require(loops == SelfLoops::AsGiven || checks.rows == checks.cols,
               "self-loops need a square matrix, but this one is {} x {}", checks.rows,
               checks.cols);
  call.require(checks.entries == 0 || (checks.rows > 0 && checks.cols > 0),
               "entry 0 is outside a matrix of {} x {}", checks.rows, checks.cols);
  const GivenArray row_array(context, row_span);
  const GivenArray col_array(context, col_span);
  const ScheduledRows::Shape shape{
      .rows = checks.rows,
      .cols = checks.cols,
      .capacity = checks.entries + added,
      .sorts = !compressed || added > 0,
      .notes_loops = loops == SelfLoops::WhereMissing || loops == SelfLoops::ExactlyOne};
  ScheduledRows matrix(context, shape, options, [&](ScheduledRows& rows, const Listing& listing) {
    const GivenEdges given{checks.rows,      checks.cols,      checks.entries,           compressed,
                           row_array.view(), col_array.view(), rows.findings_on_device()};
    if (!shape.sorts)
      return run_step(context, CopyRows{rows.arrays().items(), given, rows.arrays()});
    const std::int64_t items = std::max(given.count, compressed ? given.rows + 1 : 0);
    run_step(context, ListEdges{items, given, loops, rows.last_loops(), listing});
    run_step(context, ListLoops{added, given.count, loops, rows.last_loops(), listing});
  });
  report_faults(checks, matrix.findings(), compressed, row_array, col_array);
  const CsrView csr = matrix.view().csr;
  Locality locality = looks_for_order(options, csr) ? find_locality(context, csr) : Locality{};
  return Access::share<Topology>(std::make_shared<Topology::Data>(
      context, options, checks.entries, std::move(matrix), std::move(locality)));
}

}  // namespace

Topology Topology::from_coo(Context& context, std::int64_t rows, std::int64_t cols,
                            IndexSpan row_indices, IndexSpan col_indices,
                            const TopologyOptions& options) {
  const CsrChecks checks{"Topology", rows, cols, size_of(col_indices)};
  require(size_of(row_indices) == checks.entries, "Topology has {} row indices but {} of columns",
          size_of(row_indices), checks.entries);
  checks.indices(address_of(row_indices));
  checks.indices(address_of(col_indices));
  return make_topology(context, checks, false, row_indices, col_indices, options);
}

Topology Topology::from_csr(Context& context, std::int64_t cols, IndexSpan offsets,
                            IndexSpan indices, const TopologyOptions& options) {
  return topology_of(context, cols, offsets, indices, options, "Topology");
}

Topology topology_of(Context& context, std::int64_t cols, const IndexSpan& offsets,
                     const IndexSpan& indices, const TopologyOptions& options, const char* what) {
  return make_topology(context, checked_sizes(cols, offsets, indices, what), true, offsets, indices,
                       options);
}

std::int64_t Topology::rows() const {
  return data_->matrix.view().csr.rows;
}

std::int64_t Topology::cols() const {
  return data_->matrix.view().csr.cols;
}

std::int64_t Topology::edges() const {
  return data_->edges;
}

Reordered Topology::reordered(Context& context) const {
  const OpCall call(context, "reordered");
  const CsrView csr = data_->matrix.view().csr;
  call.on_device("the topology", csr.device);
  call.require(csr.rows == csr.cols, "it needs a square matrix, but this one is {} x {}", csr.rows,
               csr.cols);
  const bool has_looked =
      looks_for_order(data_->options, csr) || data_->locality.kind != Locality::None;
  const Locality fresh = has_looked ? Locality{} : find_locality(context, csr);
  const NodeId* ranks = (has_looked ? data_->locality : fresh).ranks.data();
  Reordered result{*this, {context, csr.rows}, {context, csr.rows}};
  run_step(context, InvertPermutation{csr.rows, ranks, result.old_ids.data()});
  run_step(context, InvertPermutation{csr.rows, result.old_ids.data(), result.new_ids.data()});
  if (ranks == nullptr) return result;
  result.topology = Topology(std::make_shared<Data>(
      context, data_->options, edges(), data_->matrix.renumbered(context, data_->options, ranks),
      Locality{Locality::Found}));
  return result;
}

void Topology::Data::prepare(Context& context, ScheduledRows& rows) const {
  rows.follow(context, locality);
  if (options.reused && !options.trusted) rows.add_cache_hints(context);
}

const ScheduledRows& Topology::Data::side(Context& context, bool transposed) const {
  if (!transposed) return matrix;
  return transpose_.get(context, options.trusted, [&] {
    ScheduledRows rows = matrix.transposed(context, options);
    prepare(context, rows);
    return rows;
  });
}

const ColumnBands* Topology::Data::bands(Context& context, bool transposed) const {
  if (!options.reused || context.device().kind != DeviceKind::Cpu || only_counts(context)) {
    return nullptr;
  }
  const CsrView csr = side(context, transposed).view().csr;
  // Bands also serve the entries between communities, which outweighs their passes on long rows.
  if (locality.kind == Locality::Found && !has_long_rows(csr)) return nullptr;
  const ColumnBands& made =
      bands_[transposed ? 1 : 0].get(context, true, [&] { return ColumnBands(context, csr); });
  return made.empty() ? nullptr : &made;
}

}  // namespace hopvec

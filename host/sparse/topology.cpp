#include "host/sparse/topology.hpp"

#include <algorithm>

#include "host/runtime/access.hpp"
#include "host/runtime/counting_context.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/device_array.hpp"
#include "host/sparse/plan_steps.hpp"

namespace hopvec {
namespace {

using namespace kernels;

DeviceArray<std::byte> bytes_on_device(Context& context, const IndexSpan& given) {
  const auto bytes = []<typename T>(Span<const T> span) -> Span<const std::byte> {
    return {reinterpret_cast<const std::byte*>(span.data), span.size * std::int64_t{sizeof(T)},
            span.device};
  };
  return {context, std::visit(bytes, given)};
}

bool looks_for_order(const TopologyOptions& options, CsrView csr) {
  return options.reused && csr.rows == csr.cols &&
         (!options.trusted || csr.device.kind == DeviceKind::Cpu);
}

}  // namespace

Topology topology_of(Context& context, const GivenMatrix& given, const TopologyOptions& options) {
  given.check_sizes();
  const OpCall call(context, given.what);
  const SelfLoops loops = options.self_loops;
  const std::int64_t added = loops == SelfLoops::AsGiven ? 0 : std::min(given.rows, given.cols);
  call.require(given.entries() == 0 || (given.rows > 0 && given.cols > 0),
               "entry 0 is outside a matrix of {} x {}", given.rows, given.cols);
  const DeviceArray<std::byte> row_array = bytes_on_device(context, given.row_array);
  const DeviceArray<std::byte> col_array = bytes_on_device(context, given.indices);
  const ScheduledRows::Shape shape{
      .rows = given.rows,
      .cols = given.cols,
      .capacity = given.entries() + added,
      .sorts = !given.compressed || added > 0,
      .notes_loops = loops == SelfLoops::WhereMissing || loops == SelfLoops::ExactlyOne};
  ScheduledRows matrix(context, shape, options, [&](ScheduledRows& rows, const Listing& listing) {
    const GivenEdges edges{given.rows,
                           given.cols,
                           given.entries(),
                           given.compressed,
                           {row_array.data(), given.row_array.index() == 1},
                           {col_array.data(), given.indices.index() == 1},
                           rows.findings_on_device()};
    if (!shape.sorts)
      return run_step(context, CopyRows{rows.arrays().items(), edges, rows.arrays()});
    const std::int64_t items = std::max(edges.count, size_of(given.row_array));
    run_step(context, ListEdges{items, edges, loops, rows.last_loops(), listing});
    run_step(context, ListLoops{added, given.rows, edges.count, loops, rows.last_loops(), listing});
  });
  const TopologyFindings& findings = matrix.findings();
  if (findings.bad_row.found()) given.fail_at_row(context, findings.bad_row.place());
  if (findings.bad_edge.found()) given.fail_at_entry(context, findings.bad_edge.place());
  const CsrView csr = matrix.view().csr;
  Locality locality = looks_for_order(options, csr) ? find_locality(context, csr) : Locality{};
  return Access::share<Topology>(std::make_shared<Topology::Data>(
      context, options, given.entries(), std::move(matrix), std::move(locality)));
}

Topology Topology::from_coo(Context& context, std::int64_t rows, std::int64_t cols,
                            IndexSpan row_indices, IndexSpan col_indices,
                            const TopologyOptions& options) {
  return topology_of(context, {"Topology", rows, cols, row_indices, col_indices, {}, false},
                     options);
}

Topology Topology::from_csr(Context& context, std::int64_t cols, IndexSpan offsets,
                            IndexSpan indices, const TopologyOptions& options) {
  return topology_of(context, {"Topology", size_of(offsets) - 1, cols, offsets, indices}, options);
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

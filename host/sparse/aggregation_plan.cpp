#include "host/sparse/aggregation_plan.hpp"

#include <cmath>
#include <utility>

#include "host/runtime/access.hpp"
#include "host/runtime/op_call.hpp"
#include "host/sparse/plan_steps.hpp"
#include "kernels/common/scratch.hpp"
#include "kernels/common/work_space.hpp"
#include "kernels/cpu/routes.hpp"

namespace hopvec {
namespace {

using namespace kernels;
using Plan = AggregationPlan::Data;

/// Null unless the topology is reused, on a CPU, and they pay.
const std::byte* routes_of(Context& context, const Plan& plan, bool transposed) {
  const Topology::Data& topology = data_of(plan.topology.value());
  if (!topology.options.reused || context.device().kind != DeviceKind::Cpu) return nullptr;
  const auto make = [&] {
    const Entries entries = topology.side(context, transposed).entries();
    Buffer<std::byte> routes(context, cpu::route_bytes(entries));
    if (routes.size() > 0)
      cpu::plan_routes(entries, routes.data(), backend_of(context).options().threads);
    return routes;
  };
  return plan.routes[transposed ? 1 : 0].get(context, true, make).data();
}

/// Brings values into the order of one side's entries, and of its bands. The plan's own are kept,
/// and those that a call has `given` are staged.
WeightedRows weigh(Context& context, const Plan& plan, bool transposed, Span<const float> given,
                   const ColumnBands* bands) {
  const Topology::Data& topology = data_of(plan.topology.value());
  const ScheduledRows& side = topology.side(context, transposed);
  const Entries matrix = topology.matrix.entries();
  const Entries entries = side.entries();
  const std::int64_t count = entries.cut.entries;
  const EdgeValues values = plan.edge_values(given);
  const bool own = given.empty();
  const bool gcn = plan.options.reduce == Reduce::Gcn;
  const bool mean = plan.options.reduce == Reduce::Mean;
  const bool arranges =
      gcn || (mean && transposed) || (!values.all_one() && entries.edges != nullptr);
  const bool weighted = arranges || !values.all_one();
  const bool finds_scales = gcn && !(own && transposed);
  const bool finds_positions = own && transposed && plan.options.reduce == Reduce::Max;
  const std::int64_t* divisors = mean ? matrix.cut.offsets : nullptr;

  ScratchLayout layout;
  const auto weights = layout.add<float>(arranges ? count : 0);
  const auto band_weights = layout.add<float>(bands ? bands->weight_count(weighted, mean) : 0);
  const auto positions = layout.add<std::int32_t>(finds_positions ? count : 0);
  const auto scales = layout.add<double>(finds_scales ? matrix.cut.rows : 0);
  const auto totals =
      layout.add<double>(finds_scales && !values.all_one() ? matrix.cut.pieces() : 0);
  WeightedRows result{side.view(), bands};
  if (own) result.memory = Buffer<std::byte>(context, static_cast<std::int64_t>(layout.bytes()));
  std::byte* const memory =
      own ? result.memory.data() : backend_of(context).staging(layout.bytes());

  result.rows.csr.weights = arranges ? weights.in(memory) : values.given;
  // GCN's steps gather the values themselves, unless routes bring them sooner.
  const auto arrange = [&](Entries of, bool is_transpose) -> std::pair<Entries, EdgeValues> {
    const std::byte* routes = own ? nullptr : routes_of(context, plan, is_transpose);
    if (gcn && routes == nullptr) return {of, values};
    run_step(context, ArrangeValues{count, of, values, is_transpose ? divisors : nullptr,
                                    weights.in(memory), routes});
    return {{of.cut, of.indices}, {weights.in(memory), count}};
  };
  std::pair source{matrix, values};
  if (finds_scales || (arranges && !transposed)) source = arrange(matrix, false);
  if (finds_scales)
    gcn_scales(context, source.first, source.second, totals.in(memory), scales.in(memory));
  if (arranges && transposed) source = arrange(entries, true);
  if (gcn) {
    result.scales = finds_scales ? scales.in(memory) : plan.forward.scales;
    for_each_entry(
        context, entries.cut,
        GcnWeights{source.first, transposed, source.second, result.scales, weights.in(memory)});
  }
  if (bands != nullptr && (weighted || mean)) {
    result.band_weights = band_weights.in(memory);
    bands->weigh(context, result.rows.csr.weights, transposed ? nullptr : divisors,
                 band_weights.in(memory));
  }
  if (finds_positions) {
    result.positions = positions.in(memory);
    run_step(context, FindPositions{count, matrix, entries, positions.in(memory)});
  }
  return result;
}

const ColumnBands* bands_of(Context& context, const Plan& plan, bool transposed) {
  if (plan.options.reduce == Reduce::Max) return nullptr;
  return data_of(plan.topology.value()).bands(context, transposed);
}

void check_square(Reduce reduce, std::int64_t rows, std::int64_t cols) {
  require(reduce != Reduce::Gcn || rows == cols,
          "AggregationPlan: Reduce::Gcn needs a square matrix, but this one is {} x {}", rows,
          cols);
}

std::shared_ptr<Plan> weighed_plan(Context& context, Topology topology, Span<const float> values,
                                   const AggregationPlanOptions& options) {
  const OpCall call(context, "AggregationPlan");
  call.on_device("the topology", data_of(topology).matrix.view().csr.device);
  check_square(options.reduce, topology.rows(), topology.cols());
  call.require(values.empty() || values.size == topology.edges(),
               "there are {} edges but {} values", topology.edges(), values.size);
  call.require(std::isfinite(options.loop_weight) && options.loop_weight >= 0,
               "loop_weight is {}, but must be finite and not negative", options.loop_weight);
  auto plan = std::make_shared<Plan>();
  plan->options = options;
  plan->topology = std::move(topology);
  plan->values = Buffer<float>(context, values.size);
  copy(context, values, plan->values.view());
  plan->check_values(context, plan->values.view(), "AggregationPlan");
  plan->forward = weigh(context, *plan, false, {}, bands_of(context, *plan, false));
  return plan;
}

}  // namespace

std::shared_ptr<Plan> plan_data(Context& context, const GivenMatrix& given,
                                const AggregationPlanOptions& options,
                                const TopologyOptions& structure) {
  given.check_sizes();
  check_square(options.reduce, given.rows, given.cols);
  auto plan = weighed_plan(context, topology_of(context, given, structure), given.weights, options);
  if (options.backward) static_cast<void>(plan->transpose(context));
  context.synchronize();
  return plan;
}

AggregationPlan plan_of(Context& context, const GivenMatrix& given,
                        const AggregationPlanOptions& options, bool reused, bool with_loops) {
  const SelfLoops loops =
      with_loops || options.reduce == Reduce::Gcn ? SelfLoops::WhereMissing : SelfLoops::AsGiven;
  return Access::share<AggregationPlan>(plan_data(context, given, options, {loops, reused}));
}

AggregationPlan::AggregationPlan(Context& context, Topology topology, Span<const float> values,
                                 const AggregationPlanOptions& options)
    : data_(weighed_plan(context, std::move(topology), values, options)) {}

AggregationPlan::AggregationPlan(Context& context, CsrView rows,
                                 const AggregationPlanOptions& options)
    : AggregationPlan(plan_of(context, as_given(rows, "AggregationPlan"), options, true)) {}

std::int64_t AggregationPlan::rows() const {
  return data_->forward.rows.csr.rows;
}

std::int64_t AggregationPlan::cols() const {
  return data_->split ? rows() : data_->forward.rows.csr.cols;
}

Reduce AggregationPlan::reduce() const {
  return data_->options.reduce;
}

const WeightedRows& Plan::transpose(Context& context) const {
  if (lent_transpose) return *lent_transpose;
  return own_transpose.get(context, data_of(topology.value()).options.trusted, [&] {
    return weigh(context, *this, true, {}, bands_of(context, *this, true));
  });
}

EdgeValues Plan::edge_values(Span<const float> given) const {
  const Topology::Data& own = data_of(topology.value());
  const SelfLoops loops = own.options.self_loops;
  return {given.empty() ? values.data() : given.data, own.edges,
          loops == SelfLoops::AsGiven ? 1 : options.loop_weight,
          loops == SelfLoops::ExactlyOne ? own.matrix.last_loops() : nullptr};
}

void Plan::check_values(Context& context, Span<const float> given, const char* what) const {
  if (given.empty() || (options.trusted && context.device().kind != DeviceKind::Cpu)) return;
  const bool own = given.data == values.data();
  const WorkSpace work(backend_of(context), &Backend::staging, sizeof(FirstPlace), !own);
  const Span<FirstPlace> found{reinterpret_cast<FirstPlace*>(work.data()), 1, context.device()};
  zero(context, found);
  run_step(context, CheckValues{given.size, given.data,
                                options.reduce == Reduce::Gcn ? 0 : -FLT_MAX, own, found.data});
  FirstPlace bad{};
  copy(context, found, Span<FirstPlace>{&bad, 1});
  if (!bad.found()) return;
  const float value = value_at(context, given, bad.place());
  require(std::isfinite(value), "{} has the weight {} at entry {}; it must be finite", what, value,
          bad.place());
  fail("{}: Reduce::Gcn needs no negative weight, but entry {} has {}", what, bad.place(), value);
}

WeightedRows Plan::for_call(Context& context, bool transposed, Span<const float> given,
                            std::int64_t width, std::int64_t element_bytes) const {
  const auto suited = [&](const ColumnBands* bands) {
    return bands != nullptr && bands->view().suit(width, element_bytes) ? bands : nullptr;
  };
  if (given.empty()) {
    const WeightedRows& own = transposed ? transpose(context) : forward;
    return {own.rows, suited(own.bands), own.band_weights, own.positions};
  }
  if (!transposed && options.reduce == Reduce::Gcn) check_values(context, given, "the call");
  const std::int32_t* positions =
      transposed && options.reduce == Reduce::Max ? transpose(context).positions : nullptr;
  WeightedRows staged =
      weigh(context, *this, transposed, given, suited(bands_of(context, *this, transposed)));
  staged.positions = positions;
  return staged;
}

void sum_values(Context& context, const Entries& entries, const EdgeValues& values,
                double* totals) {
  run_step(context, SumValues{entries.cut, entries, values, totals});
  fold_pieces(context, entries.cut, totals);
}

void gcn_scales(Context& context, const Entries& entries, const EdgeValues& values, double* totals,
                double* scales) {
  if (!values.all_one()) sum_values(context, entries, values, totals);
  run_step(context,
           GcnScales{entries.cut.rows - 1, entries, values.all_one() ? nullptr : totals, scales});
}

}  // namespace hopvec

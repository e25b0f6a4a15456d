#include "kernels/common/elementwise.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {
namespace {

void drop_elements(const auto& args) {
  for (std::int64_t r = 0; r < args.x.rows; ++r) {
    for (std::int64_t c = 0; c < args.x.cols; ++c) {
      const std::int64_t place = r * args.pitch() + c;
      const RandomWords random = philox(args.key, args.counter(r, c), step_number(args.step));
      const bool dropped = dropout_level(random, place % kDropoutsPerDraw) < args.dropped_levels;
      store_as(args.out.row(r) + c, dropped ? 0 : to_float(args.x.row(r)[c]) * args.scale);
    }
  }
}

void gather_elements(const auto& args) {
  for (std::int64_t r = 0; r < args.out.rows; ++r) {
    for (std::int64_t c = 0; c < args.out.cols; ++c) args.out.row(r)[c] = gathered(args, r, c);
  }
}

}  // namespace

void ReferenceBackend::dropout(const DropoutArgs& args) {
  std::visit([](const auto& typed) { drop_elements(typed); }, args.typed);
}

void ReferenceBackend::fill_uniform(const FillUniformArgs& args) {
  for (std::int64_t draw = 0; draw < draw_count(args); ++draw) fill_from_draw(args, draw);
}

void ReferenceBackend::scaled_sum(const ScaledSumArgs& args) {
  for (std::int64_t r = 0; r < args.out.rows; ++r) {
    for (std::int64_t c = 0; c < args.out.cols; ++c) sum_element(args, r, c);
  }
}

void ReferenceBackend::gather_rows(const GatherRowsArgs& args) {
  std::visit([](const auto& typed) { gather_elements(typed); }, args.typed);
}

void ReferenceBackend::scatter_add(const ScatterAddArgs& args) {
  for (std::int64_t r = 0; r < args.x.rows; ++r) {
    for (std::int64_t c = 0; c < args.x.cols; ++c) scatter_element(args, r, c);
  }
}

void ReferenceBackend::add_rows(const AddRowsArgs& args) {
  for (std::int64_t r = 0; r < args.x.rows; ++r) {
    if (!in_range(args.rows[r], args.out.rows)) continue;
    for (std::int64_t c = 0; c < args.x.cols; ++c)
      args.out.row(args.rows[r])[c] += args.x.row(r)[c];
  }
}

void ReferenceBackend::log_ratio(const LogRatioArgs& args) {
  for (std::int64_t r = 0; r < args.x.rows; ++r) {
    for (std::int64_t c = 0; c < args.x.cols; ++c) log_element<double>(args, r, c);
  }
}

void ReferenceBackend::waves(const WavesArgs& args) {
  for (std::int64_t r = 0; r < args.out.rows; ++r) fill_waves(args, r);
}

void ReferenceBackend::convert(const ConvertArgs& args) {
  for (std::int64_t r = 0; r < args.wide.rows; ++r) {
    for (std::int64_t c = 0; c < args.wide.cols; ++c) convert_element(args, r, c);
  }
}

}  // namespace hopvec::kernels

// Every tile and launch choice of the CUDA back end. None changes what an operation computes.
#pragma once

#include <array>
#include <string_view>

namespace hopvec::kernels::cuda {

struct Tuning {
  int aggregate_threads = 256;
  int aggregate_loads_in_flight = 4;
  int aggregate_slice_l2_percent = 50;  ///< Of L2 that a column slice may fill; 0 never slices.
  int aggregate_hot_marks = 1;          ///< 0 ignores those of a plan.
  int edge_dot_threads = 256;
  int attention_threads = 128;
  int layer_tile_rows = 64;
  int layer_max_mean_degree = 64;  ///< Above it, fusing saves too little to be chosen.
  int walk_threads = 128;
  int walk_staged_columns = 16;
  int pair_loss_threads = 256;
  int skipgram_warps_per_block = 2;
  int dense_threads = 256;
};

struct TuningRow {
  std::string_view name;
  int Tuning::*field;
  std::array<int, 4> candidates;  ///< -1 fills unused places.
};

inline constexpr std::array kTuningTable{
    TuningRow{"aggregate_threads", &Tuning::aggregate_threads, {64, 128, 256, -1}},
    TuningRow{"aggregate_loads_in_flight", &Tuning::aggregate_loads_in_flight, {4, 8, -1, -1}},
    TuningRow{"aggregate_slice_l2_percent", &Tuning::aggregate_slice_l2_percent, {0, 25, 50, 75}},
    TuningRow{"aggregate_hot_marks", &Tuning::aggregate_hot_marks, {0, 1, -1, -1}},
    TuningRow{"edge_dot_threads", &Tuning::edge_dot_threads, {64, 128, 256, -1}},
    TuningRow{"attention_threads", &Tuning::attention_threads, {64, 128, 256, -1}},
    TuningRow{"layer_tile_rows", &Tuning::layer_tile_rows, {32, 64, -1, -1}},
    TuningRow{"layer_max_mean_degree", &Tuning::layer_max_mean_degree, {16, 32, 64, 128}},
    TuningRow{"walk_threads", &Tuning::walk_threads, {64, 128, 256, -1}},
    TuningRow{"walk_staged_columns", &Tuning::walk_staged_columns, {16, 32, -1, -1}},
    TuningRow{"pair_loss_threads", &Tuning::pair_loss_threads, {64, 128, 256, -1}},
    TuningRow{"skipgram_warps_per_block", &Tuning::skipgram_warps_per_block, {1, 2, 4, -1}},
    TuningRow{"dense_threads", &Tuning::dense_threads, {128, 256, -1, -1}},
};

}  // namespace hopvec::kernels::cuda

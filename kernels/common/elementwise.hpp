// Operations that treat each element of a matrix on its own. Random draws are keyed by an element's
// place in row-major order, so they do not depend on strides.
#pragma once

#include <cfloat>
#include <cmath>
#include <cstdint>
#include <variant>

#include "hopvec/ops/step.hpp"
#include "kernels/common/random.hpp"

namespace hopvec::kernels {

/// Dropout spends 16 random bits on an element.
inline constexpr int kDropoutsPerDraw = 8;
inline constexpr std::uint32_t kDropoutLevels = 1U << 16;

template <typename From, typename To>
struct Dropout {
  MatrixView<const From> x;
  MatrixView<To> out;
  std::uint32_t dropped_levels = 0;  ///< Out of kDropoutLevels.
  float scale = 1;
  std::uint64_t key = 0;
  Step step;
  /// Optional. A row's mask then depends on its key, and not on where the row is.
  const NodeId* row_keys = nullptr;
  std::uint64_t first_draw = 0;  ///< For rows that are a part of a matrix.

  /// The places of a row. Each keyed row starts a draw of its own.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t pitch() const {
    return row_keys == nullptr ? x.cols : round_up(x.cols, kDropoutsPerDraw);
  }
  [[nodiscard]] HOPVEC_HOST_DEVICE std::int64_t draws() const {
    return ceil_div(x.rows * pitch(), kDropoutsPerDraw);
  }
  /// The counter of the draw that holds an element.
  [[nodiscard]] HOPVEC_HOST_DEVICE std::uint64_t counter(std::int64_t row, std::int64_t col) const {
    const std::uint64_t keyed =
        row_keys == nullptr ? row : static_cast<std::uint32_t>(row_keys[row]);
    return first_draw + (keyed * pitch() + col) / kDropoutsPerDraw;
  }
};

struct DropoutArgs {
  std::variant<Dropout<float, float>, Dropout<float, Bf16>, Dropout<Bf16, Bf16>> typed;
};

HOPVEC_HOST_DEVICE std::uint32_t dropout_level(const RandomWords& random, int place) {
  return random.word[place / 2] >> (16 * (place % 2)) & 0xFFFFU;
}

struct FillUniformArgs {
  MatrixView<float> out;
  float bound = 0;
  std::uint64_t key = 0;
  Step step;
};

inline constexpr int kUniformsPerDraw = 4;

/// Draw number `draw` fills kUniformsPerDraw consecutive elements.
HOPVEC_HOST_DEVICE void fill_from_draw(const FillUniformArgs& args, std::int64_t draw) {
  const RandomWords random = philox(args.key, draw, step_number(args.step));
  std::int64_t row = draw * kUniformsPerDraw / args.out.cols;
  std::int64_t col = draw * kUniformsPerDraw % args.out.cols;
  for (const std::uint32_t word : random.word) {
    if (row == args.out.rows) return;
    args.out.row(row)[col] = (2 * unit_float(word) - 1) * args.bound;
    if (++col == args.out.cols) {
      col = 0;
      ++row;
    }
  }
}

HOPVEC_HOST_DEVICE std::int64_t draw_count(const FillUniformArgs& args) {
  return ceil_div(args.out.rows * args.out.cols, kUniformsPerDraw);
}

struct ScaledSumArgs {
  float a = 0;
  MatrixView<const float> x;
  float b = 0;
  MatrixView<const float> y;
  MatrixView<float> out;
};

HOPVEC_HOST_DEVICE void sum_element(const ScaledSumArgs& args, std::int64_t row, std::int64_t col) {
  args.out.row(row)[col] = args.a * args.x.row(row)[col] + args.b * args.y.row(row)[col];
}

template <typename T>
struct GatherRows {
  MatrixView<const T> x;
  const NodeId* rows = nullptr;
  MatrixView<float> out;
};

struct GatherRowsArgs {
  std::variant<GatherRows<float>, GatherRows<Bf16>> typed;
};

template <typename T>
HOPVEC_HOST_DEVICE float gathered(const GatherRows<T>& args, std::int64_t row, std::int64_t col) {
  return in_range(args.rows[row], args.x.rows) ? to_float(args.x.row(args.rows[row])[col]) : 0.0F;
}

struct ScatterAddArgs {
  MatrixView<const float> x;
  MatrixView<const NodeId> rows;
  MatrixView<float> out;
};

HOPVEC_HOST_DEVICE void scatter_element(const ScatterAddArgs& args, std::int64_t row,
                                        std::int64_t col) {
  const NodeId target = args.rows.row(row)[col];
  if (in_range(target, args.out.rows)) args.out.row(target)[col] += args.x.row(row)[col];
}

struct AddRowsArgs {
  MatrixView<const float> x;
  const NodeId* rows = nullptr;
  MatrixView<float> out;
};

struct LogRatioArgs {
  MatrixView<const float> x;
  const float* means = nullptr;
  float shift = 1;
  MatrixView<float> out;
};

template <typename Real>
HOPVEC_HOST_DEVICE void log_element(const LogRatioArgs& args, std::int64_t row, std::int64_t col) {
  const Real mean = args.means[col];
  const Real ratio = args.x.row(row)[col] / (mean * args.shift);
  args.out.row(row)[col] = mean >= FLT_MIN && ratio > 1 ? static_cast<float>(std::log(ratio)) : 0;
}

struct WavesArgs {
  const double* amplitudes = nullptr;
  MatrixView<const double> angles;
  MatrixView<float> out;
};

/// A rotation for each multiple of an angle costs far less than its cosine and sine.
HOPVEC_HOST_DEVICE void fill_waves(const WavesArgs& args, std::int64_t row) {
  float* const out = args.out.row(row);
  for (std::int64_t turn = 0; turn < args.angles.cols; ++turn) {
    const double cosine = std::cos(args.angles.row(row)[turn]);
    const double sine = std::sin(args.angles.row(row)[turn]);
    double real = args.amplitudes[row];
    double imaginary = 0;
    for (std::int64_t c = 2 * turn; c < args.out.cols; c += 2 * args.angles.cols) {
      const double rotated = real * cosine - imaginary * sine;
      imaginary = real * sine + imaginary * cosine;
      real = rotated;
      out[c] = static_cast<float>(real);
      if (c + 1 < args.out.cols) out[c + 1] = static_cast<float>(imaginary);
    }
  }
}

struct ConvertArgs {
  MatrixView<const float> wide;
  MatrixView<const Bf16> narrow;
  float* widened = nullptr;  ///< The data of whichever is written. The other is null.
  Bf16* narrowed = nullptr;
};

HOPVEC_HOST_DEVICE void convert_element(const ConvertArgs& args, std::int64_t row,
                                        std::int64_t col) {
  if (args.narrowed != nullptr) {
    args.narrowed[row * args.narrow.stride + col] = to_bf16(args.wide.row(row)[col]);
  } else {
    args.widened[row * args.wide.stride + col] = to_float(args.narrow.row(row)[col]);
  }
}

}  // namespace hopvec::kernels

#include "kernels/common/characteristic.hpp"

#include "kernels/reference/backend.hpp"

namespace hopvec::kernels {

void ReferenceBackend::characteristic(const CharacteristicArgs& args) {
  const double spacing = args.top_frequency / static_cast<double>(args.frequencies());
  for (std::int64_t col = 0; col < args.x.cols; ++col) {
    for (std::int64_t c = 0; c < args.out.cols; ++c) {
      const std::int64_t multiple = c / 2 + 1;
      double sum = 0;
      for (std::int64_t row = 0; row < args.x.rows; ++row) {
        const double angle = spacing * static_cast<double>(multiple) * args.x.row(row)[col];
        sum += c % 2 == 0 ? std::cos(angle) - 1 : std::sin(angle);
      }
      args.out.row(col)[c] = static_cast<float>(sum);
    }
  }
}

}  // namespace hopvec::kernels

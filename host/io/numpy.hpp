// NumPy's .npy arrays and .npz archives, and SciPy's sparse matrices in them. Nothing is unpickled.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "host/io/entries.hpp"
#include "host/io/output.hpp"

namespace hopvec::io {

/// An array of numbers or strings. Its elements are counted in row-major order.
class Array {
 public:
  explicit Array(Input& input);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::vector<std::int64_t>& shape() const { return shape_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] bool exceeds_fp32() const { return element_bytes_ > (kind_ == 'f' ? 4 : 2); }
  [[nodiscard]] bool holds_text() const { return kind_ == 'U' || kind_ == 'S'; }
  [[nodiscard]] bool holds_reals() const { return kind_ == 'f'; }

  /// Each throws Error if the element is not of that sort. A real is finite.
  [[nodiscard]] float real(std::int64_t index) const { return static_cast<float>(wide(index)); }
  [[nodiscard]] double wide(std::int64_t index) const;  ///< A real before it is rounded.
  [[nodiscard]] std::int64_t integer(std::int64_t index) const;
  /// Every element's real(). An array of fp32 gives up its own memory.
  [[nodiscard]] std::vector<float> reals() &&;
  /// Whether real() gives 0 for an element that is not 0.
  [[nodiscard]] bool underflows() const;
  /// A string as UTF-8, or a whole number's digits.
  [[nodiscard]] std::string text(std::int64_t index) const;

 private:
  void parse_header(std::string_view header);
  void read_data(Input& input);
  [[nodiscard]] const char* element(std::int64_t index) const;
  [[nodiscard]] std::uint64_t bits(const char* bytes, int count) const;
  [[nodiscard]] double floating(std::int64_t index) const;

  std::string name_;
  std::vector<std::int64_t> shape_;
  std::int64_t size_ = 1;
  char kind_ = 0;
  std::int64_t element_bytes_ = 0;
  bool big_endian_ = false;
  bool column_major_ = false;
  std::vector<float> words_;  ///< The bytes, whatever their type.
};

/// By name, without ".npy".
using Archive = std::map<std::string, Array, std::less<>>;

bool is_npy(Input& input);
bool is_zip(Input& input);
Archive read_npz(Input& input);

/// Whether it is SciPy's CSR, CSC or COO matrix, or PecanPy's CSR graph.
bool holds_sparse_matrix(const Archive& archive);
Entries sparse_entries(const Archive& archive, const std::string& file);
Entries dense_entries(const Array& array);

/// What precedes an array's bytes in a .npy file. `type` is such as "<f4".
std::string npy_header(std::string_view type, std::span<const std::int64_t> shape);
/// A whole .npy file of strings, which must be UTF-8.
std::string npy_of_strings(std::span<const std::string> strings);

using ByteSink = std::function<void(std::string_view)>;

/// An uncompressed archive of two .npy files: IDs, and as data what `write_data` gives to its sink.
/// That is called twice if `out` cannot go back. The same files give the same bytes.
void write_npz(Output& out, std::string_view ids,
               const std::function<void(const ByteSink&)>& write_data);

}  // namespace hopvec::io

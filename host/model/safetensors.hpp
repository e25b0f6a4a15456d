// The safetensors format: the header's length in 8 bytes, a JSON header, and the tensors' bytes.
// We add a checksum to the metadata, because the format cannot tell a damaged value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hopvec {

using Metadata = std::map<std::string, std::string>;
using Shape = std::vector<std::int64_t>;

template <typename T>
inline constexpr const char* kDtype = nullptr;
template <>
inline constexpr const char* kDtype<float> = "F32";
template <>
inline constexpr const char* kDtype<std::int64_t> = "I64";
template <>
inline constexpr const char* kDtype<char> = "U8";

struct StoredTensor {
  std::string dtype;
  Shape shape;
  std::string_view bytes;

  /// Views `values`, which must outlive it.
  template <typename T>
  static StoredTensor of(const std::vector<T>& values, Shape shape) {
    return {kDtype<T>,
            std::move(shape),
            {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)}};
  }
};

using StoredTensors = std::map<std::string, StoredTensor>;

/// Whole or not at all.
void write_safetensors(const std::filesystem::path& path, Metadata metadata,
                       const StoredTensors& tensors);

/// A whole file in memory. Its errors give the cause, and leave naming the file to the caller.
class SafetensorsFile {
 public:
  explicit SafetensorsFile(const std::filesystem::path& path);
  SafetensorsFile(const SafetensorsFile&) = delete;
  SafetensorsFile& operator=(const SafetensorsFile&) = delete;

  /// Empty if there is no such key.
  [[nodiscard]] std::string metadata(const std::string& key) const;
  [[nodiscard]] bool has(const std::string& name) const { return tensors_.contains(name); }

  /// A size of -1 in `shape` matches any.
  template <typename T>
  [[nodiscard]] std::vector<T> read(const std::string& name, const Shape& shape) const {
    const std::string_view bytes = checked_bytes(name, kDtype<T>, sizeof(T), shape);
    std::vector<T> values(bytes.size() / sizeof(T));
    bytes.copy(reinterpret_cast<char*>(values.data()), bytes.size());
    return values;
  }

 private:
  void parse_header(std::string_view header, std::uint64_t data_bytes);
  [[nodiscard]] std::string_view checked_bytes(const std::string& name, const char* dtype,
                                               std::size_t element_bytes, const Shape& shape) const;

  std::string data_;
  Metadata metadata_;
  StoredTensors tensors_;
};

}  // namespace hopvec

// The safetensors format: the header's length in 8 bytes, a JSON header, and the tensors' bytes.
// We add a checksum to the metadata, because the format cannot tell a damaged value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace hopvec {

using Metadata = std::map<std::string, std::string>;
using Shape = std::vector<std::int64_t>;

template <typename T>
inline constexpr const char* kDtype = nullptr;
template <>
inline constexpr const char* kDtype<float> = "F32";
template <>
inline constexpr const char* kDtype<double> = "F64";
template <>
inline constexpr const char* kDtype<std::uint64_t> = "U64";
template <>
inline constexpr const char* kDtype<std::int64_t> = "I64";
template <>
inline constexpr const char* kDtype<char> = "U8";

using ByteSink = std::function<void(std::string_view)>;
/// The most that is held at once of a tensor on its way between a file and a device.
inline constexpr std::int64_t kPieceBytes = 1 << 20;

struct StoredTensor {
  std::string dtype;
  Shape shape;
  std::uint64_t bytes = 0;
  /// Gives its bytes to the sink in order, piece by piece. It may be called again.
  std::function<void(const ByteSink&)> pour;

  /// Views `values`, which must outlive it, unless it is given them to keep.
  template <typename Vector>
  static StoredTensor of(Vector&& values, Shape shape) {
    using T = typename std::remove_cvref_t<Vector>::value_type;
    const std::size_t size = values.size() * sizeof(T);
    return {kDtype<T>, std::move(shape), size,
            [held = std::tuple<Vector>(std::forward<Vector>(values)), size](const ByteSink& sink) {
              sink({reinterpret_cast<const char*>(std::get<0>(held).data()), size});
            }};
  }
};

using StoredTensors = std::map<std::string, StoredTensor>;

[[nodiscard]] std::uint32_t extend_crc32(std::uint32_t sum, std::string_view bytes);

struct FileKind {
  const char* name;
  int version;  ///< Of its latest format.
};
inline constexpr FileKind kModelFile{"model", 2};
inline constexpr FileKind kCheckpointFile{"checkpoint", 3};

/// What says that a file is of that kind, in the latest format.
Metadata format_metadata(const FileKind& kind);

/// Whole or not at all.
void write_safetensors(const std::filesystem::path& path, Metadata metadata,
                       const StoredTensors& tensors);

/// An open file whose checksum is right. Its errors give the cause, and leave naming the file to
/// the caller.
class SafetensorsFile {
 public:
  /// It must be of that `kind`, in this format or an earlier one.
  SafetensorsFile(const std::filesystem::path& path, const FileKind& kind);
  SafetensorsFile(const SafetensorsFile&) = delete;
  SafetensorsFile& operator=(const SafetensorsFile&) = delete;

  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  /// Empty if there is no such key.
  [[nodiscard]] std::string metadata(const std::string& key) const;
  [[nodiscard]] bool has(const std::string& name) const { return tensors_.contains(name); }

  /// A size of -1 in `shape` matches any.
  [[nodiscard]] const StoredTensor& tensor(const std::string& name, std::string_view dtype,
                                           const Shape& shape) const;

  /// Some bytes of a tensor that tensor() has checked.
  void read_part(const std::string& name, std::uint64_t first, std::span<char> out) const;

  template <typename T>
  [[nodiscard]] std::vector<T> read(const std::string& name, const Shape& shape) const {
    const StoredTensor& stored = tensor(name, kDtype<T>, shape);
    std::vector<T> values(stored.bytes / sizeof(T));
    char* next = reinterpret_cast<char*>(values.data());
    stored.pour([&](std::string_view piece) { next += piece.copy(next, piece.size()); });
    return values;
  }

 private:
  void parse_header(std::string_view header, std::uint64_t data_start, std::uint64_t data_bytes);
  void pour_range(std::uint64_t first, std::uint64_t last, const ByteSink& sink) const;

  mutable std::ifstream file_;
  std::map<std::string, std::uint64_t> starts_;  ///< Of the tensors, in the file.
  Metadata metadata_;
  StoredTensors tensors_;
};

}  // namespace hopvec

#include "host/store/safetensors.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <nlohmann/json.hpp>

#include "host/runtime/output_file.hpp"
#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr const char* kMetadataKey = "__metadata__";
constexpr const char* kChecksumKey = "crc32";
constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr std::size_t kAlignment = 8;

/// Wider elements are first, here and in the file, which keeps every tensor aligned without gaps.
constexpr std::array<std::pair<std::string_view, int>, 5> kElementBytes{{{kDtype<std::int64_t>, 8},
                                                                         {kDtype<std::uint64_t>, 8},
                                                                         {kDtype<double>, 8},
                                                                         {kDtype<float>, 4},
                                                                         {kDtype<char>, 1}}};

/// In the order of the names, so that it outlasts another program's reordering of the file.
std::string checksum(const Metadata& metadata, const StoredTensors& tensors) {
  std::uint32_t sum = 0;
  const ByteSink add = [&](std::string_view bytes) { sum = extend_crc32(sum, bytes); };
  for (const auto& [key, value] : metadata) {
    if (key == kChecksumKey) continue;
    add(key);
    add(value);
  }
  for (const auto& [name, tensor] : tensors) {
    add(name);
    tensor.pour(add);
  }
  return fmt::format("{:08x}", sum);
}

}  // namespace

std::uint32_t extend_crc32(std::uint32_t sum, std::string_view bytes) {
  if (bytes.empty()) return sum;  // zlib starts afresh when it is given a null pointer.
  return crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Metadata format_metadata(const FileKind& kind) {
  return {{"format", fmt::format("hopvec {}", kind.name)},
          {"format_version", fmt::to_string(kind.version)}};
}

void write_safetensors(const std::filesystem::path& path, Metadata metadata,
                       const StoredTensors& tensors) {
  metadata[kChecksumKey] = checksum(metadata, tensors);
  nlohmann::json header{{kMetadataKey, metadata}};
  std::vector<const StoredTensor*> order;
  std::size_t offset = 0;
  for (const auto& type : kElementBytes) {
    for (const auto& [name, tensor] : tensors) {
      if (tensor.dtype != type.first) continue;
      header[name] = {{"dtype", tensor.dtype},
                      {"shape", tensor.shape},
                      {"data_offsets", {offset, offset + tensor.bytes}}};
      offset += tensor.bytes;
      order.push_back(&tensor);
    }
  }
  std::string text = header.dump();
  text.append(-text.size() % kAlignment, ' ');
  const std::uint64_t length = text.size();

  OutputFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(text);
  for (const StoredTensor* tensor : order) tensor->pour([&](auto piece) { file.write(piece); });
  file.commit();
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path, const FileKind& kind) {
  std::error_code failure;
  const std::uint64_t size = std::filesystem::file_size(path, failure);
  require(!failure, "it cannot be read: {}", failure.message());
  file_.open(path, std::ios::binary);
  if (!file_) fail("it cannot be read: {}", std::strerror(errno));
  std::uint64_t length = 0;
  file_.read(reinterpret_cast<char*>(&length), sizeof length);
  require(file_ && length <= kLongestHeader && file_.peek() == '{', "it is not a safetensors file");
  require(length <= size - sizeof length, "it is truncated: it ends inside its header");
  std::string header(length, '\0');
  file_.read(header.data(), std::ssize(header));
  try {
    parse_header(header, sizeof length + length, size - sizeof length - length);
  } catch (const nlohmann::json::exception& error) {
    fail("its header is corrupt: {}", error.what());
  }
  const std::string stated = metadata(kChecksumKey);
  require(!stated.empty(), "it is a safetensors file, but lacks hopvec's checksum");
  require(stated == checksum(metadata_, tensors_), "it is corrupt: its checksum does not match");
  require(metadata("format") == format_metadata(kind).at("format"),
          "it is a safetensors file, but not a hopvec {}", kind.name);
  const std::string version = metadata("format_version");
  for (int known = 1; known <= kind.version; ++known) {
    if (version == fmt::to_string(known)) return;
  }
  fail("its format version is {}, and this hopvec reads only versions up to {}", version,
       kind.version);
}

void SafetensorsFile::parse_header(std::string_view header, std::uint64_t data_start,
                                   std::uint64_t data_bytes) {
  auto entries = nlohmann::json::parse(header);
  metadata_ = entries.value(kMetadataKey, Metadata{});
  entries.erase(kMetadataKey);
  using Range = std::array<std::uint64_t, 2>;
  std::uint64_t end = 0;
  for (const auto& entry : entries) end = std::max(end, entry.at("data_offsets").get<Range>()[1]);
  require(end <= data_bytes, "it is truncated: {} bytes are missing", end - data_bytes);
  require(end == data_bytes, "it is corrupt: {} bytes follow its tensors", data_bytes - end);
  for (const auto& [name, entry] : entries.items()) {
    const Range range = entry.at("data_offsets").get<Range>();
    require(range[0] <= range[1], "it is corrupt: the tensor {} ends before it starts", name);
    starts_[name] = data_start + range[0];
    tensors_[name] = {entry.at("dtype"), entry.at("shape"), range[1] - range[0],
                      [this, data_start, range](const ByteSink& sink) {
                        pour_range(data_start + range[0], data_start + range[1], sink);
                      }};
  }
}

void SafetensorsFile::pour_range(std::uint64_t first, std::uint64_t last,
                                 const ByteSink& sink) const {
  file_.seekg(static_cast<std::streamoff>(first));
  for (std::string piece; first < last; first += piece.size()) {
    piece.resize(std::min<std::uint64_t>(kPieceBytes, last - first));
    if (!file_.read(piece.data(), std::ssize(piece))) fail("it could not be read to its end");
    sink(piece);
  }
}

void SafetensorsFile::read_part(const std::string& name, std::uint64_t first,
                                std::span<char> out) const {
  file_.seekg(static_cast<std::streamoff>(starts_.at(name) + first));
  if (!file_.read(out.data(), std::ssize(out))) fail("it could not be read to its end");
}

std::string SafetensorsFile::metadata(const std::string& key) const {
  const auto found = metadata_.find(key);
  return found == metadata_.end() ? "" : found->second;
}

const StoredTensor& SafetensorsFile::tensor(const std::string& name, std::string_view dtype,
                                            const Shape& shape) const {
  require(has(name), "it lacks the tensor {}", name);
  const StoredTensor& tensor = tensors_.at(name);
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return size >= 0 && (wanted == -1 || size == wanted);
  };
  require(tensor.dtype == dtype && std::ranges::equal(tensor.shape, shape, fits),
          "the tensor {} is {} [{}], but must be {} [{}]", name, tensor.dtype,
          fmt::join(tensor.shape, ", "), dtype, fmt::join(shape, ", "));
  double bytes = 0;  // Exact for any real file, and cannot wrap.
  for (const auto& type : kElementBytes) bytes += type.first == dtype ? type.second : 0;
  for (const std::int64_t size : tensor.shape) bytes *= static_cast<double>(size);
  require(bytes == static_cast<double>(tensor.bytes),
          "it is corrupt: the size of the tensor {} does not match its shape", name);
  return tensor;
}

}  // namespace hopvec

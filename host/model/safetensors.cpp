#include "host/model/safetensors.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstring>
#include <fstream>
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

/// In the order of the names, so that it outlasts another program's reordering of the file.
std::string checksum(const Metadata& metadata, const StoredTensors& tensors) {
  uLong sum = 0;
  const auto add = [&](std::string_view bytes) {
    if (bytes.empty()) return;  // zlib starts afresh when it is given a null pointer.
    sum = crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  };
  for (const auto& [key, value] : metadata) {
    if (key == kChecksumKey) continue;
    add(key);
    add(value);
  }
  for (const auto& [name, tensor] : tensors) {
    add(name);
    add(tensor.bytes);
  }
  return fmt::format("{:08x}", sum);
}

}  // namespace

void write_safetensors(const std::filesystem::path& path, Metadata metadata,
                       const StoredTensors& tensors) {
  metadata[kChecksumKey] = checksum(metadata, tensors);
  // Wider elements go first, which keeps every tensor aligned without gaps.
  std::vector<const StoredTensors::value_type*> order;
  for (const char* dtype : {kDtype<std::int64_t>, kDtype<float>, kDtype<char>}) {
    for (const auto& named : tensors) {
      if (named.second.dtype == dtype) order.push_back(&named);
    }
  }
  nlohmann::json header{{kMetadataKey, metadata}};
  std::size_t offset = 0;
  for (const auto* named : order) {
    const StoredTensor& tensor = named->second;
    header[named->first] = {{"dtype", tensor.dtype},
                            {"shape", tensor.shape},
                            {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  }
  std::string text = header.dump();
  text.append(-text.size() % kAlignment, ' ');
  const std::uint64_t length = text.size();

  OutputFile file(path);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(text);
  for (const auto* named : order) file.write(named->second.bytes);
  file.commit();
}

SafetensorsFile::SafetensorsFile(const std::filesystem::path& path) {
  std::error_code failure;
  const std::uint64_t size = std::filesystem::file_size(path, failure);
  require(!failure, "it cannot be read: {}", failure.message());
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("it cannot be read: {}", std::strerror(errno));
  std::uint64_t length = 0;
  file.read(reinterpret_cast<char*>(&length), sizeof length);
  require(file && length <= kLongestHeader && file.peek() == '{', "it is not a safetensors file");
  require(length <= size - sizeof length, "it is truncated: it ends inside its header");
  std::string header(length, '\0');
  file.read(header.data(), std::ssize(header));
  try {
    parse_header(header, size - sizeof length - length);
  } catch (const nlohmann::json::exception& error) {
    fail("its header is corrupt: {}", error.what());
  }
  if (!file.read(data_.data(), std::ssize(data_))) fail("it could not be read to its end");
  const std::string stated = metadata(kChecksumKey);
  require(!stated.empty(), "it is a safetensors file, but lacks hopvec's checksum");
  require(stated == checksum(metadata_, tensors_), "it is corrupt: its checksum does not match");
}

void SafetensorsFile::parse_header(std::string_view header, std::uint64_t data_bytes) {
  auto entries = nlohmann::json::parse(header);
  metadata_ = entries.value(kMetadataKey, Metadata{});
  entries.erase(kMetadataKey);
  using Range = std::array<std::uint64_t, 2>;
  std::uint64_t end = 0;
  for (const auto& entry : entries) end = std::max(end, entry.at("data_offsets").get<Range>()[1]);
  require(end <= data_bytes, "it is truncated: {} bytes are missing", end - data_bytes);
  require(end == data_bytes, "it is corrupt: {} bytes follow its tensors", data_bytes - end);
  data_.resize(data_bytes);
  for (const auto& [name, entry] : entries.items()) {
    const auto [first, last] = entry.at("data_offsets").get<Range>();
    require(first <= last, "it is corrupt: the tensor {} ends before it starts", name);
    tensors_[name] = {entry.at("dtype"), entry.at("shape"),
                      std::string_view(data_).substr(first, last - first)};
  }
}

std::string SafetensorsFile::metadata(const std::string& key) const {
  const auto found = metadata_.find(key);
  return found == metadata_.end() ? "" : found->second;
}

std::string_view SafetensorsFile::checked_bytes(const std::string& name, const char* dtype,
                                                std::size_t element_bytes,
                                                const Shape& shape) const {
  require(has(name), "it lacks the tensor {}", name);
  const StoredTensor& tensor = tensors_.at(name);
  const auto fits = [](std::int64_t size, std::int64_t wanted) {
    return size >= 0 && (wanted == -1 || size == wanted);
  };
  require(tensor.dtype == dtype && std::ranges::equal(tensor.shape, shape, fits),
          "the tensor {} is {} [{}], but must be {} [{}]", name, tensor.dtype,
          fmt::join(tensor.shape, ", "), dtype, fmt::join(shape, ", "));
  auto bytes = static_cast<double>(element_bytes);  // Exact for any real file, and cannot wrap.
  for (const std::int64_t size : tensor.shape) bytes *= static_cast<double>(size);
  require(bytes == static_cast<double>(tensor.bytes.size()),
          "it is corrupt: the size of the tensor {} does not match its shape", name);
  return tensor.bytes;
}

}  // namespace hopvec

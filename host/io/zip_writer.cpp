// libzip seeks back into what it has written, so for a pipe it needs the whole archive in memory.
// These are the records of PKWARE's APPNOTE, always in their Zip64 form, so any size takes one
// path.
#include "host/io/zip_writer.hpp"

#include <zlib.h>

#include <bit>
#include <cstdint>

namespace hopvec::io {
namespace {

static_assert(std::endian::native == std::endian::little);

using U16 = std::uint16_t;
using U32 = std::uint32_t;
using U64 = std::uint64_t;

constexpr U16 kZip64Version = 45;
constexpr U16 kZip64Tag = 1;
constexpr U32 kSeeZip64 = 0xFFFFFFFF;
constexpr U16 kDosDate = 20 << 9 | 1 << 5 | 2;  // 2000-01-02.
constexpr U16 kHasDescriptor = 1 << 3;          // The CRC and the sizes follow the data.

template <typename... Fields>
std::string packed(Fields... fields) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&fields), sizeof fields), ...);
  return bytes;
}

struct Member {
  std::string name;
  U64 offset = 0;
  U64 size = 0;
  U32 crc = 0;

  /// Version, flags, method, time, date, CRC, both sizes, and the lengths of name and extra field.
  [[nodiscard]] std::string shared_fields(const std::string& extra) const {
    return packed(kZip64Version, kHasDescriptor, U16{0}, U16{0}, kDosDate, crc, kSeeZip64,
                  kSeeZip64, static_cast<U16>(name.size()), static_cast<U16>(extra.size()));
  }

  [[nodiscard]] std::string local_header() const {
    const std::string extra = packed(kZip64Tag, U16{16}, size, size);
    return "PK\3\4" + shared_fields(extra) + name + extra;
  }

  [[nodiscard]] std::string descriptor() const { return "PK\7\10" + packed(crc, size, size); }

  [[nodiscard]] std::string directory_entry() const {
    const std::string extra = packed(kZip64Tag, U16{24}, size, size, offset);
    // No comment, the first disk, no attributes of either kind, and the offset.
    const std::string place = packed(U16{0}, U16{0}, U16{0}, U32{0}, kSeeZip64);
    return "PK\1\2" + packed(kZip64Version) + shared_fields(extra) + place + name + extra;
  }
};

/// Zip64's end record, its locator, and the older end record. The zeros are disk numbers.
std::string ending(U64 members, U64 directory_offset, U64 directory_size) {
  constexpr U64 kRestOfRecord = 44;
  const auto few = static_cast<U16>(members);
  return "PK\6\6" +
         packed(kRestOfRecord, kZip64Version, kZip64Version, U32{0}, U32{0}, members, members,
                directory_size, directory_offset) +
         "PK\6\7" + packed(U32{0}, directory_offset + directory_size, U32{1}) + "PK\5\6" +
         packed(U16{0}, U16{0}, few, few, static_cast<U32>(directory_size), kSeeZip64, U16{0});
}

}  // namespace

void write_zip(const std::map<std::string, std::function<void(const ByteSink&)>>& files,
               const ByteSink& write) {
  std::string directory;
  U64 offset = 0;
  for (const auto& [name, contents] : files) {
    Member member{name, offset};
    const std::string header = member.local_header();
    write(header);
    contents([&](std::string_view part) {
      if (part.empty()) return;  // zlib starts afresh when it is given a null pointer.
      member.crc = crc32_z(member.crc, reinterpret_cast<const Bytef*>(part.data()), part.size());
      member.size += part.size();
      write(part);
    });
    const std::string descriptor = member.descriptor();
    write(descriptor);
    directory += member.directory_entry();
    offset += header.size() + member.size + descriptor.size();
  }
  write(directory + ending(files.size(), offset, directory.size()));
}

}  // namespace hopvec::io

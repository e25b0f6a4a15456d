#include "host/io/output.hpp"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

using namespace std::string_view_literals;

constexpr std::int64_t kPieceBytes = 1 << 18;
constexpr std::size_t kBufferBytes = 16 * kPieceBytes;
// RFC 1952: deflate, no name and no time, the fastest level, from Unix.
constexpr std::string_view kGzipHeader = "\x1F\x8B\x08\0\0\0\0\0\x04\x03"sv;

/// Pieces that end in Z_SYNC_FLUSH join into one stream, which one with Z_FINISH ends. Some readers
/// would stop after the first piece if each were a gzip member.
std::string deflated(std::string piece, int ending) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> release(&stream, deflateEnd);
  std::string packed;
  std::array<char, 1 << 15> some;
  for (std::size_t at = 0; at == 0 || at < piece.size(); at += kBufferBytes) {
    stream.next_in = reinterpret_cast<Bytef*>(piece.data() + at);
    stream.avail_in = std::min(piece.size() - at, kBufferBytes);
    do {
      stream.next_out = reinterpret_cast<Bytef*>(some.data());
      stream.avail_out = some.size();
      deflate(&stream, ending);
      packed.append(some.data(), some.size() - stream.avail_out);
    } while (stream.avail_out == 0);
  }
  return packed;
}

}  // namespace

Output::Output(const std::filesystem::path& path)
    : file_(path == "-" ? "/dev/stdout" : path),
      gzip_(lower_case(path.extension().string()) == ".gz") {
  if (gzip_) file_.write(kGzipHeader);
}

void Output::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() < kBufferBytes && bytes.size() < kPieceBytes) {
    buffer_ += bytes;
    return;
  }
  flush();
  write_unbuffered(bytes);
}

void Output::write_rows(std::int64_t count, std::int64_t row_bytes,
                        const std::function<void(std::int64_t, std::string&)>& append) {
  const auto text_of = [&](std::int64_t first, std::int64_t last) {
    std::string text;
    text.reserve((last - first) * row_bytes);
    for (std::int64_t row = first; row < last; ++row) append(row, text);
    return text;
  };
  const std::int64_t rows = kPieceBytes / (row_bytes + 1) + 1;
  if (count <= rows) return write(text_of(0, count));
  flush();
  for_each_piece_in_order(count, rows, [&](std::int64_t first, std::int64_t last) {
    return prepare(text_of(first, last));
  });
}

void Output::overwrite(std::size_t offset, std::string_view bytes) {
  flush();
  file_.overwrite(offset, bytes);
}

void Output::write_unbuffered(std::string_view bytes) {
  if (!gzip_) return file_.write(bytes);
  for_each_piece_in_order(std::ssize(bytes), kPieceBytes,
                          [&](std::int64_t first, std::int64_t last) {
                            return prepare(std::string(bytes.substr(first, last - first)));
                          });
}

void Output::flush() {
  write_unbuffered(buffer_);
  buffer_.clear();
}

std::function<void()> Output::prepare(std::string piece) {
  if (!gzip_) return [this, bytes = std::move(piece)] { file_.write(bytes); };
  const auto length = std::ssize(piece);
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(piece.data()), length);
  return [this, length, checksum, bytes = deflated(std::move(piece), Z_SYNC_FLUSH)] {
    file_.write(bytes);
    checksum_ = crc32_combine(checksum_, checksum, length);
    length_ += length;
  };
}

void Output::commit() {
  flush();
  if (gzip_) {
    const std::array trailer{checksum_, length_};
    file_.write(deflated("", Z_FINISH));
    file_.write({reinterpret_cast<const char*>(trailer.data()), sizeof trailer});
  }
  file_.commit();
}

void check_names(const Names& names, std::string_view forbidden, std::string_view format,
                 std::string_view advice) {
  for_each_item(std::ssize(names), [&](std::int64_t node) {
    const std::string& name = names[node];
    const auto found = std::ranges::find_first_of(name, forbidden);
    if (found == name.end()) return;
    fail("{} cannot hold the name {}, which has {}; {}", format, shown(name),
         *found == ' '    ? "a space"
         : *found == '\t' ? "a tab"
                          : "a line break",
         advice);
  });
}

}  // namespace hopvec::io

#include "host/io/output.hpp"

#include <zlib.h>

#include <array>
#include <charconv>
#include <new>

#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {

Output::Output(const std::filesystem::path& path) : file_(path == "-" ? "/dev/stdout" : path) {
  if (lower_case(path.extension().string()) != ".gz") return;
  gzip_ = {new z_stream{}, [](z_stream* stream) {
             deflateEnd(stream);
             delete stream;
           }};
  constexpr int kWindowWithGzipHeader = MAX_WBITS + 16;
  if (deflateInit2(gzip_.get(), Z_BEST_SPEED, Z_DEFLATED, kWindowWithGzipHeader, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
}

void Output::write(std::span<const float> values, char separator) {
  std::array<char, 32> digits{separator};
  for (const float& value : values) {
    const char* first = digits.data() + (&value == values.data() ? 1 : 0);
    write({first, std::to_chars(digits.data() + 1, digits.end(), value).ptr});
  }
}

void Output::flush(bool last) {
  if (!gzip_) file_.write(buffer_);
  std::array<char, 1 << 15> packed;
  for (std::string_view rest = buffer_; gzip_;) {
    const auto piece = static_cast<uInt>(std::min(rest.size(), kBufferBytes));
    gzip_->next_in = reinterpret_cast<Bytef*>(const_cast<char*>(rest.data()));
    gzip_->avail_in = piece;
    gzip_->next_out = reinterpret_cast<Bytef*>(packed.data());
    gzip_->avail_out = packed.size();
    const int status = deflate(gzip_.get(), last && piece == rest.size() ? Z_FINISH : Z_NO_FLUSH);
    file_.write({packed.data(), packed.size() - gzip_->avail_out});
    rest.remove_prefix(piece - gzip_->avail_in);
    if (last ? status == Z_STREAM_END : rest.empty()) break;
  }
  buffer_.clear();
}

void Output::commit() {
  flush(true);
  file_.commit();
}

void check_names(const Names& names, std::string_view forbidden, std::string_view format,
                 std::string_view advice) {
  for (const std::string& name : names) {
    const std::size_t at = name.find_first_of(forbidden);
    if (at == std::string::npos) continue;
    fail("{} cannot hold the name {}, which has {}; {}", format, shown(name),
         name[at] == ' '    ? "a space"
         : name[at] == '\t' ? "a tab"
                            : "a line break",
         advice);
  }
}

}  // namespace hopvec::io

#include "host/io/input.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <mutex>
#include <new>
#include <system_error>

#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"
#include "kernels/cpu/interruption.hpp"

namespace hopvec::io {
namespace {

constexpr std::size_t kChunk = 1 << 18;

[[noreturn]] void fail_to_read(const std::string& name, int cause) {
  fail("cannot read {}: {}", name, std::generic_category().message(cause));
}

/// One thread copies from the page cache more slowly than several parse.
std::size_t read_at(int descriptor, const std::string& name, off_t offset, std::span<char> bytes) {
  std::mutex mutex;
  std::int64_t unbroken = std::ssize(bytes);
  for_each_piece(std::ssize(bytes), 2 * kChunk, [&](std::int64_t first, std::int64_t last) {
    const ssize_t count = pread(descriptor, &bytes[first], last - first, offset + first);
    if (count < 0) fail_to_read(name, errno);
    const std::scoped_lock lock(mutex);
    if (first + count < last) unbroken = std::min(unbroken, first + count);
  });
  return unbroken;
}

std::size_t read_gzip(gzFile file, const std::string& name, std::span<char> bytes) {
  const int count = gzread(file, bytes.data(), std::min(bytes.size(), kChunk));
  const int cause = errno;
  int status = Z_OK;
  gzerror(file, &status);
  if (status == Z_ERRNO) fail_to_read(name, cause);
  require(status != Z_BUF_ERROR, "{}: the gzip data is cut short", name);
  require(status == Z_OK, "{}: the gzip data is corrupt", name);
  return count;
}

}  // namespace

Input Input::open(const std::filesystem::path& path) {
  const std::string name = path == "-" ? "standard input" : path.string();
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY);
  if (descriptor < 0) fail_to_read(name, errno);
  const std::shared_ptr<gzFile_s> file(gzdopen(descriptor, "rb"), gzclose);
  if (!file) throw std::bad_alloc();
  gzbuffer(file.get(), kChunk / 4);
  Source source = [file, name](std::span<char> bytes) {
    return read_gzip(file.get(), name, bytes);
  };
  struct stat status {};
  fstat(descriptor, &status);
  if (path != "-" && S_ISREG(status.st_mode) && gzdirect(file.get()) != 0) {
    source = [file, name, descriptor, offset = off_t{0}](std::span<char> bytes) mutable {
      const std::size_t count = read_at(descriptor, name, offset, bytes);
      offset += static_cast<off_t>(count);
      return count;
    };
  }
  return {name, std::move(source), static_cast<std::size_t>(status.st_size)};
}

std::size_t Input::read_source(std::span<char> bytes) {
  std::size_t filled = 0;
  while (filled < bytes.size()) {
    kernels::Interruption().check();
    const std::size_t count = source_(bytes.subspan(filled));
    if (count == 0) break;
    filled += count;
  }
  return filled;
}

std::string_view Input::peek(std::size_t size) {
  if (peeked_.size() - peeked_read_ < size) {
    peeked_.erase(0, peeked_read_);
    peeked_read_ = 0;
    const std::size_t held = peeked_.size();
    peeked_.resize(size);
    peeked_.resize(held + read_source(std::span(peeked_).subspan(held)));
  }
  return std::string_view(peeked_).substr(peeked_read_, size);
}

std::size_t Input::read(std::span<char> bytes) {
  const std::size_t held = peeked_.copy(bytes.data(), bytes.size(), peeked_read_);
  peeked_read_ += held;
  return held + read_source(bytes.subspan(held));
}

std::string Input::read_string(std::size_t size) {
  std::string bytes;
  bytes.reserve(std::min(size, stored_bytes_ + kChunk));
  while (bytes.size() < size) {
    const std::size_t held = bytes.size();
    const std::size_t wanted = std::min(size - held, kChunk);
    bytes.resize(held + wanted);
    bytes.resize(held + read(std::span(bytes).subspan(held)));
    if (bytes.size() < held + wanted) break;
  }
  return bytes;
}

}  // namespace hopvec::io

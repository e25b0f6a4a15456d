#include "host/io/lines.hpp"

#include <algorithm>
#include <utility>

#include "host/runtime/require.hpp"

namespace hopvec::io {

void Lines::fail_at(std::int64_t line, std::string_view cause) const {
  hopvec::fail("{}, line {}: {}", name(), line, cause);
}

void Lines::refill(std::size_t bytes) {
  if (!keeping_start_) {
    buffer_.erase(0, position_);
    dropped_ += std::exchange(position_, 0);
  }
  const std::size_t held = buffer_.size();
  buffer_.resize(held + bytes);
  buffer_.resize(held + input_.read(std::span(buffer_).subspan(held)));
  exhausted_ = buffer_.size() < held + bytes;

  if (const std::size_t nul = buffer_.find('\0', held); nul != std::string::npos) {
    fail_at(number_ + 1 + std::count(&buffer_[position_], &buffer_[nul], '\n'),
            "a NUL byte: this is a binary file or UTF-16, and hopvec expected UTF-8 text");
  }
  // A CR that ends the buffer waits for the byte after it.
  char* const text = buffer_.data();
  for (std::size_t at = buffer_.find('\r', held == 0 ? 0 : held - 1), last = buffer_.size() - 1;
       at < last; ++at) {
    const char following = text[at + 1];  // Read in any case, so that the loop is vectorised.
    text[at] = text[at] == '\r' && following != '\n' ? '\n' : text[at];
  }
}

std::vector<std::string_view> Lines::pieces_ahead(std::size_t count, std::size_t bytes) {
  if (!exhausted_ && ahead().size() < count * bytes) refill(count * bytes - ahead().size());
  std::vector<std::string_view> pieces;
  for (std::string_view rest = ahead().substr(0, ahead().rfind('\n') + 1); !rest.empty();) {
    pieces.push_back(rest.substr(0, rest.find('\n', std::min(bytes, rest.size()) - 1) + 1));
    rest.remove_prefix(pieces.back().size());
  }
  return pieces;
}

bool Lines::next(std::string_view& line) {
  std::size_t end = std::string_view(buffer_).find('\n', position_);
  while (end == std::string::npos && !exhausted_) {
    const std::size_t searched = buffer_.size() - position_;
    if (searched > kLongestLine) {
      fail_at(number_ + 1, fmt::format("the line is longer than {} MiB", kLongestLine >> 20));
    }
    constexpr std::size_t kChunk = 1 << 16;
    refill(kChunk);
    end = buffer_.find('\n', position_ + (searched == 0 ? 0 : searched - 1));
  }
  if (position_ == buffer_.size()) return false;
  end = std::min(end, buffer_.size());
  line = {buffer_.data() + position_, end - position_};
  position_ = std::min(end + 1, buffer_.size());
  ++number_;
  if (line.ends_with('\r')) line.remove_suffix(1);
  // Files that were joined with `cat` have marks in the middle.
  if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
  return true;
}

}  // namespace hopvec::io

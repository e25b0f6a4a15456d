#include "host/io/embedding_file.hpp"

#include <array>
#include <charconv>
#include <span>

#include "host/io/name_table.hpp"
#include "host/io/numpy.hpp"
#include "host/io/text.hpp"
#include "host/runtime/pieces.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

using Vector = std::span<const float>;

/// As in -1.00000005e-20, and a separator.
constexpr std::int64_t kMostBytesOfNumber = 16;

/// Gives `take` each block, after the number of its first row.
template <typename Take>
void for_each_block(const RowSource& vectors, const Take& take) {
  std::int64_t done = 0;
  vectors.read([&](MatrixView<const float> block) {
    require(block.cols == vectors.cols && block.rows <= vectors.rows - done,
            "a block of vectors does not fit the {} by {} being written", vectors.rows,
            vectors.cols);
    take(done, block);
    done += block.rows;
  });
  require(done == vectors.rows, "only {} of the {} vectors came to be written", done, vectors.rows);
}

std::string_view bytes_of(Vector values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// With the fewest digits that read back as the same bits.
void append_numbers(Vector values, char separator, std::string& text) {
  const std::size_t start = text.size();
  text.resize(start + values.size() * kMostBytesOfNumber);
  char* at = text.data() + start;
  for (const float& value : values) {
    if (&value != values.data()) *at++ = separator;
    at = std::to_chars(at, at + kMostBytesOfNumber - 1, value).ptr;
  }
  text.resize(at - text.data());
}

/// The formats that have a line for each vector.
void write_lines(Output& out, EmbeddingFormat format, const Names& names,
                 const RowSource& vectors) {
  using enum EmbeddingFormat;
  if (format == Csv) {
    out.write(kCsvNodeColumn);
    for (std::int64_t col = 0; col < vectors.cols; ++col) out.write(fmt::format(",x{}", col));
    out.write("\n");
  } else if (format != Projector) {
    out.write(fmt::format("{} {}\n", vectors.rows, vectors.cols));
  }
  const char separator = format == Csv ? ',' : format == Projector ? '\t' : ' ';
  for_each_block(vectors, [&](std::int64_t first, MatrixView<const float> block) {
    const auto append = [&](std::int64_t row, std::string& text) {
      const std::string& name = names[first + row];
      if (format != Projector) text.append(format == Csv ? csv_field(name) : name) += separator;
      const Vector values(block.row(row), block.cols);
      if (format == Word2vecBinary) {
        text += bytes_of(values);
      } else {
        append_numbers(values, separator, text);
      }
      text += '\n';
    };
    out.write_rows(block.rows, kMostBytesOfNumber * (block.cols + 1), append);
  });
}

void write_npy(const ByteSink& write, const RowSource& vectors) {
  write(npy_header("<f4", std::array{vectors.rows, vectors.cols}));
  for_each_block(vectors, [&](std::int64_t, MatrixView<const float> block) {
    const std::int64_t adjoining = block.stride == block.cols ? block.rows : 1;
    for (std::int64_t row = 0; row < block.rows; row += adjoining) {
      write(bytes_of(Vector(block.row(row), adjoining * block.cols)));
    }
  });
}

}  // namespace

EmbeddingFormat embedding_format_of(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".bin") return EmbeddingFormat::Word2vecBinary;
  if (extension == ".npy") return EmbeddingFormat::Npy;
  if (extension == ".npz") return EmbeddingFormat::Npz;
  if (extension == ".csv") return EmbeddingFormat::Csv;
  if (extension == ".tsv") return EmbeddingFormat::Projector;
  return EmbeddingFormat::Word2vec;
}

std::filesystem::path names_file(const std::filesystem::path& path, EmbeddingFormat format) {
  if (format != EmbeddingFormat::Npy && format != EmbeddingFormat::Projector) return {};
  const bool npy = format == EmbeddingFormat::Npy;
  std::filesystem::path base = path;
  // Any other ending may be all that tells two files apart.
  for (const char* ending : {".gz", npy ? ".npy" : ".tsv"}) {
    if (lower_case(base.extension().string()) == ending) base.replace_extension();
  }
  return base += npy ? ".names.txt" : ".metadata.tsv";
}

EmbeddingFile::EmbeddingFile(const std::filesystem::path& path, EmbeddingFormat format)
    : format_(format), vectors_(path) {
  const std::filesystem::path companion = names_file(path, format);
  if (companion.empty()) return;
  require(path != "-" && !std::filesystem::is_other(path),
          "that format is a pair of files, so it cannot go to {}", path.string());
  names_.emplace(companion);
}

void EmbeddingFile::check(const Names& names) const {
  constexpr std::string_view kAdvice = "write a .csv or .npz file instead";
  if (format_ == EmbeddingFormat::Csv) return;
  if (format_ == EmbeddingFormat::Npy)
    return check_names(names, "\n\r", "a list of names", kAdvice);
  for_each_item(std::ssize(names), [&](std::int64_t node) {
    if (decode_utf8(names[node])) return;
    fail(
        "the name {} is not UTF-8, which readers of this output format need; save the input as "
        "UTF-8, or write a .csv or .npy file",
        shown(names[node]));
  });
  if (format_ == EmbeddingFormat::Projector) {
    check_names(names, "\t\n\r", "the projector's metadata", kAdvice);
  } else if (format_ != EmbeddingFormat::Npz) {
    check_names(names, kWhiteSpace, "word2vec's format", kAdvice);
  }
}

void EmbeddingFile::write(const Names& names, const HostMatrix<>& vectors) {
  write(names,
        RowSource{vectors.rows, vectors.cols, [&](const auto& take) { take(vectors.view()); }});
}

void EmbeddingFile::write(const Names& names, const RowSource& vectors) {
  check(names);
  if (format_ == EmbeddingFormat::Npy) {
    write_npy([&](std::string_view bytes) { vectors_.write(bytes); }, vectors);
  } else if (format_ == EmbeddingFormat::Npz) {
    write_npz(vectors_, npy_of_strings(names), [&](const ByteSink& to) { write_npy(to, vectors); });
  } else {
    write_lines(vectors_, format_, names, vectors);
  }
  if (names_) {
    constexpr std::int64_t kUsualNameBytes = 8;
    names_->write_rows(
        std::ssize(names), kUsualNameBytes,
        [&](std::int64_t row, std::string& text) { text.append(names[row]) += '\n'; });
  }
  write_together([&] {
    if (names_) names_->commit();  // First, because vectors without it would be read by position.
    vectors_.commit();
  });
}

}  // namespace hopvec::io

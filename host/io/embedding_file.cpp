#include "host/io/embedding_file.hpp"

#include <array>

#include "host/io/csv_name.hpp"
#include "host/io/numpy.hpp"
#include "host/io/text.hpp"
#include "host/io/unicode.hpp"
#include "host/io/zip_writer.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

using Row = std::span<const float>;

/// Gives `visit` each row's number and values.
template <typename Visit>
void for_each_row(const RowSource& vectors, const Visit& visit) {
  std::int64_t done = 0;
  vectors.read([&](MatrixView<const float> block) {
    require(block.cols == vectors.cols && block.rows <= vectors.rows - done,
            "a block of vectors does not fit the {} by {} being written", vectors.rows,
            vectors.cols);
    for (std::int64_t row = 0; row < block.rows; ++row)
      visit(done++, Row(block.row(row), block.cols));
  });
  require(done == vectors.rows, "only {} of the {} vectors came to be written", done, vectors.rows);
}

std::string_view bytes_of(Row values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

void write_word2vec(Output& out, const Names& names, const RowSource& vectors, bool binary) {
  out.write(fmt::format("{} {}\n", vectors.rows, vectors.cols));
  for_each_row(vectors, [&](std::int64_t row, Row values) {
    out.write(names[row] + ' ');
    binary ? out.write(bytes_of(values)) : out.write(values, ' ');
    out.write("\n");
  });
}

void write_csv(Output& out, const Names& names, const RowSource& vectors) {
  out.write(kCsvNodeColumn);
  for (std::int64_t col = 0; col < vectors.cols; ++col) out.write(fmt::format(",x{}", col));
  out.write("\n");
  for_each_row(vectors, [&](std::int64_t row, Row values) {
    out.write(csv_field(names[row]) + ',');
    out.write(values, ',');
    out.write("\n");
  });
}

void write_npy(const ByteSink& write, const RowSource& vectors) {
  write(npy_header("<f4", std::array{vectors.rows, vectors.cols}));
  for_each_row(vectors, [&](std::int64_t, Row values) { write(bytes_of(values)); });
}

void write_npz(const ByteSink& write, const Names& names, const RowSource& vectors) {
  write_zip({{"IDs.npy", [&](const ByteSink& member) { member(npy_of_strings(names)); }},
             {"data.npy", [&](const ByteSink& member) { write_npy(member, vectors); }}},
            write);
}

void write_bare_rows(Output& out, const RowSource& vectors) {
  for_each_row(vectors, [&](std::int64_t, Row values) {
    out.write(values, '\t');
    out.write("\n");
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
  for (const std::string& name : names) {
    if (decode_utf8(name)) continue;
    fail(
        "the name {} is not UTF-8, which readers of this output format need; save the input as "
        "UTF-8, or write a .csv or .npy file",
        shown(name));
  }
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
  const ByteSink sink = [&](std::string_view bytes) { vectors_.write(bytes); };
  switch (format_) {
    case EmbeddingFormat::Word2vec:
    case EmbeddingFormat::Word2vecBinary:
      write_word2vec(vectors_, names, vectors, format_ == EmbeddingFormat::Word2vecBinary);
      break;
    case EmbeddingFormat::Npy:
      write_npy(sink, vectors);
      break;
    case EmbeddingFormat::Npz:
      write_npz(sink, names, vectors);
      break;
    case EmbeddingFormat::Csv:
      write_csv(vectors_, names, vectors);
      break;
    case EmbeddingFormat::Projector:
      write_bare_rows(vectors_, vectors);
      break;
  }
  if (names_) {
    for (const std::string& name : names) names_->write(name + '\n');
  }
  vectors_.commit();
  if (names_) names_->commit();
}

}  // namespace hopvec::io

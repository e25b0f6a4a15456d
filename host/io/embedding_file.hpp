#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>

#include "hopvec/buffer.hpp"
#include "host/io/names.hpp"
#include "host/io/output.hpp"

namespace hopvec::io {

/// In the order of the words of --output-format.
enum class EmbeddingFormat { Word2vec, Word2vecBinary, Npy, Npz, Csv, Projector };

/// By extension: .bin, .npy, .npz, .csv or .tsv. Any other is word2vec text.
EmbeddingFormat embedding_format_of(const std::filesystem::path& path);

/// Where the names of a format's rows go: X.names.txt for X.npy and X.metadata.tsv for X.tsv. It is
/// empty for the formats that hold their names.
std::filesystem::path names_file(const std::filesystem::path& path, EmbeddingFormat format);

/// A matrix that arrives in blocks of rows, so that it can be written while it leaves a device.
struct RowSource {
  std::int64_t rows, cols;
  /// Each call gives `take` all the rows in order, in blocks of any sizes. A block is in host
  /// memory, and is valid only during that call.
  std::function<void(const std::function<void(MatrixView<const float> block)>& take)> read;
};

/// Open it and check the names before training, so that no run ends with nowhere to go.
class EmbeddingFile {
 public:
  EmbeddingFile(const std::filesystem::path& path, EmbeddingFormat format);

  /// Throws Error, naming a format that can, if this one cannot hold a name.
  void check(const Names& names) const;
  void write(const Names& names, const RowSource& vectors);
  void write(const Names& names, const HostMatrix<>& vectors);

 private:
  EmbeddingFormat format_;
  Output vectors_;
  std::optional<Output> names_;
};

}  // namespace hopvec::io

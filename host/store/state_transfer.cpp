#include "host/store/state_transfer.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <span>
#include <vector>

#include "host/runtime/require.hpp"

namespace hopvec {
namespace {

/// Calls `move` with the place of each piece of a tensor and room for it. A table's are whole rows.
template <typename Move>
void for_each_piece_of(const StateTensor& tensor, const Move& move) {
  const std::int64_t unit = tensor.shape.size() == 2 && std::string_view(tensor.dtype) == "F32"
                                ? std::max<std::int64_t>(1, tensor.shape[1] * sizeof(float))
                                : 1;
  // A network's parameters are one long row.
  const bool in_rows = tensor.shape.front() > 1 || tensor.spread.gather_on_first;
  const std::int64_t most = in_rows ? std::max(unit, kPieceBytes / unit * unit) : kPieceBytes;
  std::vector<char> piece;
  for (std::int64_t first = 0; first < tensor.bytes.size; first += most) {
    piece.resize(std::min(most, tensor.bytes.size - first));
    move(first, std::span(piece));
  }
}

std::int64_t rows_in(const StateTensor& table, std::int64_t bytes) {
  return bytes / (table.shape[1] * std::int64_t{sizeof(float)});
}

MatrixView<float> as_rows(const StateTensor& table, std::span<char> piece) {
  return {reinterpret_cast<float*>(piece.data()), rows_in(table, std::ssize(piece)), table.shape[1],
          table.shape[1]};
}

void pour(Context& context, const StateTensor& tensor, const ByteSink& sink) {
  for_each_piece_of(tensor, [&](std::int64_t first, std::span<char> piece) {
    const std::int64_t size = std::ssize(piece);
    if (tensor.spread.gather_on_first) {
      tensor.spread.gather_on_first(rows_in(tensor, first), as_rows(tensor, piece));
    } else {
      copy(context, tensor.bytes.subspan(first, size), Span<char>{piece.data(), size});
    }
    sink({piece.data(), piece.size()});
  });
}

StoredTensor sum_of(Context& context, Job& job, const StateTensor& parts) {
  std::vector<double> own(parts.bytes.size / sizeof(double));
  copy(context, parts.bytes, Span<char>{reinterpret_cast<char*>(own.data()), parts.bytes.size});
  return StoredTensor::of(job.totals(own), parts.shape);
}

/// Node v was row v / P of part v % P.
void read_from_parts(const SafetensorsFile& file, const std::string& name, const StateTensor& table,
                     std::int64_t first_byte, std::span<char> piece) {
  const std::int64_t stored_rows = file.tensor(name, table.dtype, {-1, table.shape[1]}).shape[0];
  const std::int64_t count = std::max(1, std::atoi(file.metadata("run.partitions").c_str()));
  const std::int64_t part_rows = stored_rows / count;
  require(part_rows * count >= table.shape[0], "the tensor {} has too few rows", name);
  const std::size_t row_bytes = table.shape[1] * sizeof(float);
  std::int64_t node = rows_in(table, first_byte);
  for (std::size_t at = 0; at < piece.size(); at += row_bytes, ++node) {
    file.read_part(name, (node % count * part_rows + node / count) * row_bytes,
                   piece.subspan(at, row_bytes));
  }
}

void read_piece(const SafetensorsFile& file, const std::string& name, const StateTensor& tensor,
                std::int64_t first, std::span<char> piece) {
  if (has_tables_in_parts(file) && (name == "embeddings" || name == "contexts")) {
    const char* stored = name == "embeddings" ? "embedding_parts" : "context_parts";
    return read_from_parts(file, stored, tensor, first, piece);
  }
  if (has_tables_in_parts(file) && name == "epoch_totals") {
    const double totals[]{file.read<double>("epoch_loss", {1}).front(),
                          file.read<double>("epoch_pairs", {1}).front()};
    std::memcpy(piece.data(), totals, std::min(sizeof totals, piece.size()));
    return;
  }
  std::ignore = file.tensor(name, tensor.dtype, tensor.shape);
  file.read_part(name, first, piece);
}

}  // namespace

bool has_tables_in_parts(const SafetensorsFile& file) {
  return file.has("embedding_parts");
}

void write_state(Context& context, Job& job, const std::filesystem::path& path,
                 const Metadata& metadata, const TrainingState& state) {
  std::vector<const StateTensor*> spread;
  StoredTensors tensors;
  for (const auto& [name, tensor] : state) {
    const int request = static_cast<int>(spread.size());
    if (tensor.spread.gather_on_first) spread.push_back(&tensor);
    const auto from_ranks = [&, &own = tensor, request](const ByteSink& sink) {
      if (own.spread.gather_on_first) job.ask(request);
      pour(context, own, sink);
    };
    tensors[name] = tensor.is_summed
                        ? sum_of(context, job, tensor)
                        : StoredTensor{tensor.dtype, tensor.shape,
                                       static_cast<std::uint64_t>(tensor.bytes.size), from_ranks};
  }
  job.follow_first([&] { write_safetensors(path, metadata, tensors); },
                   [&](int request) { pour(context, *spread[request], [](std::string_view) {}); });
}

void read_state(Context& context, Job& job, const SafetensorsFile* file,
                const TrainingState& state) {
  for (const auto& entry : state) {
    const StateTensor& tensor = entry.second;
    for_each_piece_of(tensor, [&](std::int64_t first, std::span<char> piece) {
      if (file != nullptr) read_piece(*file, entry.first, tensor, first, piece);
      // The first rank takes all of a sum, and the others' pieces stay zeros.
      if (!tensor.is_summed) job.broadcast(piece);
      if (tensor.spread.keep_own_rows) {
        return tensor.spread.keep_own_rows(rows_in(tensor, first), as_rows(tensor, piece));
      }
      const std::int64_t size = std::ssize(piece);
      copy(context, {piece.data(), size}, tensor.bytes.subspan(first, size));
    });
  }
}

}  // namespace hopvec

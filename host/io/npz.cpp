#include <zip.h>

#include <memory>

#include "host/io/numpy.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipSource source_of(std::string_view bytes) {
  ZipSource source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr),
                   zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

/// Null on failure. The archive takes a reference of its own to the source.
Zip open_zip(const ZipSource& source) {
  Zip zip(zip_open_from_source(source.get(), ZIP_RDONLY, nullptr), zip_discard);
  if (zip) zip_source_keep(source.get());
  return zip;
}

Array read_member(zip_t* zip, std::int64_t index, const std::string& name) {
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(zip_fopen_index(zip, index, 0),
                                                                zip_fclose);
  if (!file) fail("{}: {}", name, zip_strerror(zip));
  Input member(name, [&](std::span<char> bytes) {
    const zip_int64_t count = zip_fread(file.get(), bytes.data(), bytes.size());
    if (count < 0) fail("{}: {}", name, zip_file_strerror(file.get()));
    return static_cast<std::size_t>(count);
  });
  return Array(member);
}

const Array& member(const Archive& archive, std::string_view name, const std::string& file) {
  const auto found = archive.find(name);
  require(found != archive.end(), "{}: the sparse matrix has no array \"{}\"", file, name);
  return found->second;
}

void add_checked(Entries& entries, std::int64_t row, std::int64_t col, float value,
                 const std::string& file) {
  require(row >= 0 && row < entries.rows && col >= 0 && col < entries.cols,
          "{}: ({}, {}) is outside the {} x {} matrix", file, row, col, entries.rows, entries.cols);
  entries.add(row, col, value);
}

void add_coordinates(const Archive& archive, const std::string& file, Entries& entries) {
  const Array& data = member(archive, "data", file);
  const Array& rows = member(archive, "row", file);
  const Array& cols = member(archive, "col", file);
  require(rows.size() == data.size() && cols.size() == data.size(),
          "{}: \"row\", \"col\" and \"data\" differ in length", file);
  for (std::int64_t entry = 0; entry < data.size(); ++entry) {
    add_checked(entries, rows.integer(entry), cols.integer(entry), data.real(entry), file);
  }
}

void add_compressed(const Archive& archive, bool by_rows, const std::string& file,
                    Entries& entries) {
  const Array& data = member(archive, "data", file);
  const Array& offsets = member(archive, "indptr", file);
  const Array& indices = member(archive, "indices", file);
  const std::int64_t runs = by_rows ? entries.rows : entries.cols;
  require(offsets.size() == runs + 1 && indices.size() == data.size() && offsets.integer(0) == 0 &&
              offsets.integer(runs) == data.size(),
          "{}: \"indptr\", \"indices\" and \"data\" do not fit each other and the shape", file);
  for (std::int64_t run = 0; run < runs; ++run) {
    const std::int64_t end = offsets.integer(run + 1);
    require(offsets.integer(run) <= end && end <= data.size(), "{}: \"indptr\" is out of order",
            file);
    for (std::int64_t entry = offsets.integer(run); entry < end; ++entry) {
      const std::int64_t index = indices.integer(entry);
      add_checked(entries, by_rows ? run : index, by_rows ? index : run, data.real(entry), file);
    }
  }
}

}  // namespace

bool is_zip(Input& input) {
  return input.peek(4) == "PK\x03\x04";
}

Archive read_npz(Input& input) {
  const std::string bytes = input.read_string();
  const Zip zip = open_zip(source_of(bytes));
  require(zip != nullptr, "{}: the zip archive is corrupt or cut short", input.name());
  Archive archive;
  for (std::int64_t index = 0; index < zip_get_num_entries(zip.get(), 0); ++index) {
    const char* raw_name = zip_get_name(zip.get(), index, 0);
    const std::string_view name = raw_name == nullptr ? "" : raw_name;
    require(name.ends_with(".npy"),
            "{}: this zip archive holds {}, so it is no .npz file; unpack it, or save a "
            "spreadsheet as CSV",
            input.name(), shown(name));
    archive.emplace(name.substr(0, name.size() - 4),
                    read_member(zip.get(), index, input.name() + ", " + shown(name)));
  }
  return archive;
}

bool holds_sparse_matrix(const Archive& archive) {
  return archive.contains("format") || archive.contains("indptr");
}

Entries sparse_entries(const Archive& archive, const std::string& file) {
  Entries entries;
  std::string format = "csr";
  if (archive.contains("format")) {
    const Array& shape = member(archive, "shape", file);
    const Array& name = member(archive, "format", file);
    require(shape.size() == 2 && name.size() == 1, "{}: not a sparse matrix of 2 dimensions", file);
    entries = {shape.integer(0), shape.integer(1)};
    format = name.text(0);
  } else {
    entries.rows = entries.cols = member(archive, "indptr", file).size() - 1;
  }
  check_declared_size(file, entries.rows, entries.cols, member(archive, "data", file).size());
  if (format == "coo") {
    add_coordinates(archive, file, entries);
  } else {
    require(format == "csr" || format == "csc",
            "{}: hopvec cannot read the sparse format {}; save the matrix after tocsr()", file,
            shown(format));
    add_compressed(archive, format == "csr", file, entries);
  }
  entries.underflow = member(archive, "data", file).underflows();
  return entries;
}

}  // namespace hopvec::io

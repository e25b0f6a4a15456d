#include <zip.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <tuple>

#include "host/io/numpy.hpp"
#include "host/io/text.hpp"
#include "host/runtime/require.hpp"

namespace hopvec::io {
namespace {

using ZipSource = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Zip = std::unique_ptr<zip_t, decltype(&zip_discard)>;

ZipSource owned(zip_source_t* source) {
  if (source == nullptr) throw std::bad_alloc();
  return {source, zip_source_free};
}

ZipSource source_of(std::string_view bytes) {
  return owned(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr));
}

/// Null on failure. The archive takes a reference of its own to the source.
Zip open_zip(const ZipSource& source, int flags) {
  Zip zip(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (zip) zip_source_keep(source.get());
  return zip;
}

/// What libzip reads a member from and writes the archive to. It asks for bytes, while a device
/// sends them when it has them, so libzip runs on a thread of its own.
class Relay {
 public:
  explicit Relay(Output& out) : out_(out) { out.allow_overwriting(); }

  ZipSource source() { return owned(zip_source_function_create(serve, this, nullptr)); }
  /// Returns once libzip has taken them, or has stopped.
  void give(std::string_view bytes) {
    std::unique_lock lock(mutex_);
    given_ = bytes;
    changed_.notify_all();
    changed_.wait(lock, [&] { return given_.empty() || ended_; });
  }
  /// For either side, when it has no more to do.
  void end() {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
    changed_.notify_all();
  }

  std::exception_ptr failure;  ///< Of the output, since none may pass through libzip.

 private:
  static zip_int64_t serve(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command) {
    auto& relay = *static_cast<Relay*>(self);
    try {
      return relay.obey(command, static_cast<char*>(data), size);
    } catch (...) {
      relay.failure = std::current_exception();
      return -1;
    }
  }

  zip_int64_t obey(zip_source_cmd_t command, char* data, std::size_t size) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
      case ZIP_SOURCE_READ: {
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [&] { return !given_.empty() || ended_; });
        const std::size_t count = given_.copy(data, size);
        given_.remove_prefix(count);
        if (given_.empty()) changed_.notify_all();
        return static_cast<zip_int64_t>(count);
      }
      case ZIP_SOURCE_WRITE:  // It goes back only to give a member's header its checksum.
        place_ < length_ ? out_.overwrite(place_, {data, size}) : out_.write({data, size});
        place_ += static_cast<zip_int64_t>(size);
        length_ = std::max(length_, place_);
        return static_cast<zip_int64_t>(size);
      case ZIP_SOURCE_SEEK_WRITE:
        place_ = zip_source_seek_compute_offset(place_, length_, data, size, nullptr);
        return std::min<zip_int64_t>(place_, 0);
      case ZIP_SOURCE_TELL_WRITE:
        return place_;
      default:
        return 0;
    }
  }

  Output& out_;
  zip_int64_t place_ = 0;
  zip_int64_t length_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string_view given_;
  bool ended_ = false;
};

void add_stored(zip_t* zip, const char* name, ZipSource source) {
  constexpr int kDosDate = 20 << 9 | 1 << 5 | 2;  // 2000-01-02.
  const zip_int64_t index = zip_file_add(zip, name, source.get(), 0);
  if (index >= 0) std::ignore = source.release();
  require(index >= 0 && zip_set_file_compression(zip, index, ZIP_CM_STORE, 0) == 0 &&
              zip_file_set_dostime(zip, index, 0, kDosDate, 0) == 0,
          "cannot add {} to a zip archive: {}", name, zip_strerror(zip));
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
  const Zip zip = open_zip(source_of(bytes), ZIP_RDONLY);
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

void write_npz(Output& out, std::string_view ids,
               const std::function<void(const ByteSink&)>& write_data) {
  Relay relay(out);
  Zip zip = open_zip(relay.source(), ZIP_TRUNCATE);
  if (!zip) throw std::bad_alloc();
  add_stored(zip.get(), "IDs.npy", source_of(ids));
  add_stored(zip.get(), "data.npy", relay.source());
  const auto closing = std::async(std::launch::async, [&] {
    if (zip_close(zip.get()) == 0) std::ignore = zip.release();
    relay.end();
  });
  {
    const std::unique_ptr<Relay, void (*)(Relay*)> ends(&relay, [](Relay* own) { own->end(); });
    write_data([&](std::string_view bytes) { relay.give(bytes); });
  }
  closing.wait();
  if (relay.failure) std::rethrow_exception(relay.failure);
  if (zip) fail("cannot write a zip archive: {}", zip_strerror(zip.get()));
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

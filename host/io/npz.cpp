#include <omp.h>
#include <zip.h>

#include <algorithm>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <tuple>
#include <utility>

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

using Correct = std::function<void(std::size_t offset, std::string_view bytes)>;

/// What libzip reads a member from and writes the archive to. It asks for bytes, while a device
/// sends them when it has them, so libzip runs on a thread of its own.
class Relay {
 public:
  Relay(ByteSink append, Correct correct)
      : append_(std::move(append)), correct_(std::move(correct)) {}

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
        place_ < length_ ? correct_(place_, {data, size}) : append_({data, size});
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

  ByteSink append_;
  Correct correct_;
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

void write_zip(Relay relay, std::string_view ids,
               const std::function<void(const ByteSink&)>& write_data) {
  Zip zip = open_zip(relay.source(), ZIP_TRUNCATE);
  if (!zip) throw std::bad_alloc();
  add_stored(zip.get(), "IDs.npy", source_of(ids));
  add_stored(zip.get(), "data.npy", relay.source());
  const auto closing = std::async(std::launch::async, [&, threads = omp_get_max_threads()] {
    omp_set_num_threads(threads);  // For compressing.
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
  if (out.can_overwrite()) {
    return write_zip(
        {std::bind_front(&Output::write, &out), std::bind_front(&Output::overwrite, &out)}, ids,
        write_data);
  }
  // A rehearsal finds what the headers will become, so that the archive need not be held in memory.
  std::map<std::size_t, std::string> headers;
  write_zip({[](auto) {}, [&](auto offset, auto bytes) { headers[offset] = bytes; }}, ids,
            write_data);
  static constexpr std::string_view kDiffers = "cannot write a zip archive to a stream";
  std::size_t offset = 0;
  const auto append = [&](std::string_view bytes) {
    const auto known = headers.extract(std::exchange(offset, offset + bytes.size()));
    require(!known || known.mapped().size() == bytes.size(), kDiffers);
    out.write(known ? known.mapped() : bytes);
  };
  write_zip({append, [](auto, auto) {}}, ids, write_data);
  require(headers.empty(), kDiffers);
}

bool holds_sparse_matrix(const Archive& archive) {
  return archive.contains("format") || archive.contains("indptr");
}

Entries sparse_entries(const Archive& archive, const std::string& file) {
  const auto member = [&](const std::string& name) -> const Array& {
    require(archive.contains(name), "{}: the sparse matrix has no array \"{}\"", file, name);
    return archive.at(name);
  };
  Entries entries;
  std::string format = "csr";
  if (archive.contains("format")) {
    const Array& shape = member("shape");
    const Array& name = member("format");
    require(shape.size() == 2 && name.size() == 1, "{}: not a sparse matrix of 2 dimensions", file);
    entries = {shape.integer(0), shape.integer(1)};
    format = name.text(0);
  } else {
    entries.rows = entries.cols = member("indptr").size() - 1;
  }
  const Array& data = member("data");
  check_declared_size(file, entries.rows, entries.cols, data.size());
  entries.underflow = data.underflows();
  const auto add = [&](std::int64_t row, std::int64_t col, float value) {
    require(row >= 0 && row < entries.rows && col >= 0 && col < entries.cols,
            "{}: ({}, {}) is outside the {} x {} matrix", file, row, col, entries.rows,
            entries.cols);
    entries.add(row, col, value);
  };
  if (format == "coo") {
    const Array& rows = member("row");
    const Array& cols = member("col");
    require(rows.size() == data.size() && cols.size() == data.size(),
            "{}: \"row\", \"col\" and \"data\" differ in length", file);
    for (std::int64_t entry = 0; entry < data.size(); ++entry) {
      add(rows.integer(entry), cols.integer(entry), data.real(entry));
    }
    return entries;
  }
  require(format == "csr" || format == "csc",
          "{}: hopvec cannot read the sparse format {}; save the matrix after tocsr()", file,
          shown(format));
  const bool by_rows = format == "csr";
  const Array& offsets = member("indptr");
  const Array& indices = member("indices");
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
      add(by_rows ? run : index, by_rows ? index : run, data.real(entry));
    }
  }
  return entries;
}

}  // namespace hopvec::io

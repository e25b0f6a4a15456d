#include "host/runtime/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <iterator>
#include <memory>
#include <random>
#include <system_error>
#include <utility>
#include <vector>

#include "hopvec/error.hpp"

namespace hopvec {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kNewFileMode = 0666;  // The umask narrows it.
constexpr int kMostLinks = 40;
constexpr std::size_t kStretchBytes = 8 << 20;

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return folder_of(path) / fmt::format(".hopvec-{:08x}{:08x}", random(), random());
}

int open_nameless_beside(const fs::path& path) {
  int file = open(folder_of(path).c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, kNewFileMode);
  if (file < 0) {  // NFS, for one, has no O_TMPFILE.
    const fs::path name = temporary_beside(path);
    file = open(name.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, kNewFileMode);
    if (file >= 0) unlink(name.c_str());
  }
  return file;
}

// Only a file from O_TMPFILE can be linked; any other is copied.
bool give_name(int file, const fs::path& name) {
  const std::string self = fmt::format("/proc/self/fd/{}", file);
  if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  struct stat status {};
  if (fstat(file, &status) != 0) return false;
  const int copy = open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (copy < 0) return false;
  fchmod(copy, status.st_mode & ACCESSPERMS);
  off_t done = 0;
  while (done < status.st_size && sendfile(copy, file, &done, status.st_size - done) > 0) {
  }
  const bool whole = done == status.st_size && fsync(copy) == 0;
  return close(copy) == 0 && whole;
}

std::string cannot_write(const fs::path& path, int error) {
  return fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(error));
}

/// A whole file that is on the disk, and has no name yet.
struct Finished {
  fs::path path;
  fs::path target;
  std::shared_ptr<std::FILE> file;
  fs::path temporary = temporary_beside(target);
  fs::path aside = temporary_beside(target);  ///< For what it replaces.
};

thread_local std::vector<Finished>* held_back = nullptr;

/// Each of its renames is from the first path to the second.
using RenameLog = std::vector<std::pair<fs::path, fs::path>>;

void rename_into_place(const std::vector<Finished>& files, RenameLog& log) {
  const auto move = [&](const Finished& file, const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) throw Error(cannot_write(file.path, errno));
    log.emplace_back(from, to);
  };
  for (const Finished& file : files) {
    std::error_code ignored;
    if (fs::is_directory(file.target, ignored)) throw Error(cannot_write(file.path, EISDIR));
    if (!give_name(fileno(file.file.get()), file.temporary)) {
      throw Error(cannot_write(file.path, errno));
    }
  }
  // No call renames several files at once, so all the old ones leave before a new one arrives.
  for (auto file = files.rbegin(); files.size() > 1 && file != files.rend(); ++file) {
    if (access(file->target.c_str(), F_OK) == 0) move(*file, file->target, file->aside);
  }
  for (const Finished& file : files) move(file, file.temporary, file.target);
}

void put_in_place(std::vector<Finished> files) {
  if (held_back != nullptr) {
    std::ranges::move(files, std::back_inserter(*held_back));
    return;
  }
  RenameLog log;
  try {
    rename_into_place(files, log);
  } catch (const Error& error) {
    while (!log.empty() && std::rename(log.back().second.c_str(), log.back().first.c_str()) == 0) {
      log.pop_back();
    }
    std::string message = error.what();
    for (const Finished& file : files) {
      unlink(file.temporary.c_str());
      if (access(file.aside.c_str(), F_OK) != 0) continue;
      message += fmt::format("; the earlier {} is in {}", file.path.string(), file.aside.string());
    }
    throw Error(message);
  }
  for (const Finished& file : files) unlink(file.aside.c_str());
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  const int descriptor = open_descriptor();
  if (descriptor < 0) fail(errno);
  file_ = fdopen(descriptor, "wb");
  if (file_ == nullptr) {
    const int error = errno;
    close(descriptor);
    fail(error);
  }
}

OutputFile::~OutputFile() {
  if (file_ != nullptr) static_cast<void>(std::fclose(file_));
}

int OutputFile::open_descriptor() {
  if (path_.empty()) fail(ENOENT);
  std::error_code ignored;
  fs::path target = path_;
  for (int links = 0; fs::is_symlink(target, ignored); ++links) {
    if (links == kMostLinks) fail(ELOOP);
    // Opening it again would lose the position of a file that the shell has redirected to.
    if (fs::canonical(folder_of(target), ignored) == fs::canonical("/proc/self/fd", ignored)) {
      return fcntl(std::stoi(target.filename()), F_DUPFD_CLOEXEC, 0);
    }
    target = folder_of(target) / fs::read_symlink(target, ignored);
  }
  struct stat status {};
  if (stat(target.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) return open(target.c_str(), O_WRONLY | O_CLOEXEC);
    if (access(target.c_str(), W_OK) != 0) return -1;
  } else if (errno != ENOENT) {
    return -1;
  }
  target_ = fs::absolute(target, ignored);
  return open_nameless_beside(target_);
}

void OutputFile::write(std::string_view bytes) {
  if (file_ == nullptr) fail(EBADF);
  while (!bytes.empty()) {
    const std::size_t size = std::min(bytes.size(), kStretchBytes - written_ % kStretchBytes);
    if (std::fwrite(bytes.data(), 1, size, file_) != size) fail(errno);
    bytes.remove_prefix(size);
    written_ += size;
    if (target_.empty() || written_ % kStretchBytes != 0) continue;
    // The disk starts on each stretch while the next is made. The last fsync() reports its errors.
    if (std::fflush(file_) != 0) fail(errno);
    sync_file_range(fileno(file_), static_cast<off_t>(written_ - kStretchBytes), kStretchBytes,
                    SYNC_FILE_RANGE_WRITE);
  }
}

void OutputFile::overwrite(std::size_t offset, std::string_view bytes) {
  if (file_ == nullptr) fail(EBADF);
  if (fseeko(file_, static_cast<off_t>(offset), SEEK_SET) != 0 ||
      std::fwrite(bytes.data(), 1, bytes.size(), file_) != bytes.size() ||
      fseeko(file_, 0, SEEK_END) != 0) {
    fail(errno);
  }
}

void OutputFile::commit() {
  if (file_ == nullptr) fail(EBADF);
  if (std::fflush(file_) != 0) fail(errno);
  if (std::ferror(file_) != 0) fail(EIO);
  if (target_.empty()) {
    if (std::fclose(std::exchange(file_, nullptr)) != 0) fail(errno);
    return;
  }
  const int descriptor = fileno(file_);
  if (struct stat replaced{}; stat(target_.c_str(), &replaced) == 0) {
    // Both are refused to some users and on some file systems, which is no reason to lose the work.
    [[maybe_unused]] const int owned = fchown(descriptor, replaced.st_uid, replaced.st_gid);
    fchmod(descriptor, replaced.st_mode & ACCESSPERMS);
  }
  if (fsync(descriptor) != 0) fail(errno);
  put_in_place({{path_, target_, {std::exchange(file_, nullptr), std::fclose}}});
}

void OutputFile::fail(int error) const {
  throw Error(cannot_write(path_, error));
}

void write_together(const std::function<void()>& write) {
  std::vector<Finished> files;
  std::vector<Finished>* const outer = std::exchange(held_back, &files);
  try {
    write();
  } catch (...) {
    held_back = outer;
    throw;
  }
  held_back = outer;
  put_in_place(std::move(files));
}

}  // namespace hopvec

#include "base/file.hpp"

#include <dirent.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <memory>
#include <span>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

// Calls `visit` for each name but "." and "..". Returns false if reading fails, with the cause in
// errno. It does not allocate.
template <class Visit>
bool list_names(int directory, std::span<char> buffer, const Visit& visit) {
  while (const long size = syscall(SYS_getdents64, directory, buffer.data(), buffer.size())) {
    if (size < 0) return false;
    for (const char* item = buffer.data(); item < buffer.data() + size;) {
      const std::string_view name = item + offsetof(dirent64, d_name);
      if (name != "." && name != "..") visit(name);
      decltype(dirent64::d_reclen) length = 0;
      std::memcpy(&length, item + offsetof(dirent64, d_reclen), sizeof length);
      item += length;
    }
  }
  return true;
}

// Repeats `transfer(bytes done)` until `size` bytes have moved or it returns 0.
template <class Transfer>
std::size_t transfer_all(std::size_t size, const char* action, const std::string& name,
                         Transfer transfer) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t moved = transfer(done);
    if (moved == 0) break;
    if (moved < 0 && errno != EINTR) throw_errno(action, name);
    if (moved > 0) done += static_cast<std::size_t>(moved);
  }
  return done;
}

}  // namespace

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(name_, other.name_);
  return *this;
}

File::File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {
  note_opened(descriptor);
}

File::~File() {
  if (descriptor_ >= 0) release();
}

int File::above_standard_streams(int descriptor) {
  if (descriptor < 0 || descriptor > STDERR_FILENO) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int error = errno;
  ::close(descriptor);
  errno = error;
  return moved;
}

int File::release() {
  const ForkGuard held;
  note_closed(descriptor_);
  return ::close(std::exchange(descriptor_, -1));
}

File File::try_open(const std::string& path, int flags) {
  return opened_by(path, [&] { return ::open(path.c_str(), flags | O_CLOEXEC, 0666); });
}

File File::open(const std::string& path, int flags) {
  File file = try_open(path, flags);
  if (!file) throw_errno((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return file;
}

File File::duplicate(int descriptor, std::string name, int least) {
  File copy = opened_by(std::move(name), [&] { return fcntl(descriptor, F_DUPFD_CLOEXEC, least); });
  if (!copy) throw_errno("use", copy.name());
  return copy;
}

std::pair<File, File> File::socket_pair(const std::string& name) {
  std::array<std::string, 2> names{name, name};
  std::array<int, 2> ends{-1, -1};
  std::pair<File, File> pair = [&] {
    const ForkGuard held;
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
    for (int& end : ends) end = above_standard_streams(end);
    return std::pair(File(ends[0], std::move(names[0])), File(ends[1], std::move(names[1])));
  }();
  if (!pair.first || !pair.second) throw_errno("make a socket for", name);
  return pair;
}

File File::temporary() {
  const std::string directory = system_temporary_directory();
  std::string path = directory + "/gcache-XXXXXX";
  File file = opened_by("a temporary file in " + directory + " (TMPDIR)",
                        [&] { return mkostemp(path.data(), O_CLOEXEC); });
  if (!file) throw_errno("create", file.name());
  unlink(path.c_str());
  return file;
}

File File::in_memory(const char* name) {
  File file = opened_by(name, [&] { return memfd_create(name, MFD_CLOEXEC); });
  if (!file) throw_errno("create", name);
  return file;
}

Stamp File::stamp() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0) throw_errno("examine", name_);
  return Stamp::of(status);
}

std::size_t File::read(char* buffer, std::size_t size) const {
  return transfer_all(size, "read", name_, [&](std::size_t done) {
    return ::read(descriptor_, buffer + done, size - done);
  });
}

std::string File::read_at(std::uint64_t offset, std::size_t size) const {
  std::string bytes(size, '\0');
  bytes.resize(transfer_all(size, "read", name_, [&](std::size_t done) {
    return pread(descriptor_, bytes.data() + done, size - done, static_cast<off_t>(offset + done));
  }));
  return bytes;
}

std::string File::path_for_others() const {
  return "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(descriptor_);
}

void File::drain(const Sink& sink) const {
  // The buffer is on the heap, because a host program's thread may have a small stack.
  using Buffer = std::array<char, 64 << 10>;
  const std::unique_ptr<Buffer> buffer(new Buffer);
  std::size_t size = buffer->size();
  while (size == buffer->size()) {
    size = read(buffer->data(), buffer->size());
    sink({buffer->data(), size});
  }
}

void File::write(std::string_view bytes) const {
  transfer_all(bytes.size(), "write", name_, [&](std::size_t done) {
    return ::write(descriptor_, bytes.data() + done, bytes.size() - done);
  });
}

void File::write_at(std::uint64_t offset, std::string_view bytes) const {
  transfer_all(bytes.size(), "write", name_, [&](std::size_t done) {
    return pwrite(descriptor_, bytes.data() + done, bytes.size() - done,
                  static_cast<off_t>(offset + done));
  });
}

void File::truncate(std::uint64_t size) const {
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0) throw_errno("write", name_);
}

void File::sync() const {
  if (fdatasync(descriptor_) != 0) throw_errno("write", name_);
}

void File::close() {
  if (release() != 0) throw_errno("write", name_);
}

std::optional<Stamp> stamp_of(const std::string& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  return Stamp::of(status);
}

std::optional<Stamp> StampWalker::stamp_of(const std::string& path) {
  constexpr std::size_t most_open = 16;
  while (!open_.empty() && !path.starts_with(open_.back().name())) open_.pop_back();
  const auto reach = [&](const std::string& whole) {
    const std::size_t known = open_.empty() ? 0 : open_.back().name().size();
    // After a doubled slash the rest would start with a slash, and count as an absolute path.
    const bool is_below = known > 0 && whole.size() > known && whole[known] != '/';
    return is_below ? std::pair(open_.back().descriptor(), &whole[known])
                    : std::pair(AT_FDCWD, whole.c_str());
  };
  const std::string_view directory = directory_of(path);
  if (directory != last_directory_) {
    last_directory_ = directory;
    neighbours_ = 0;
  } else if (++neighbours_ == 1 && !directory.empty() && open_.size() < most_open &&
             (open_.empty() || open_.back().name() != directory)) {
    File opened = File::opened_by(last_directory_, [&] {
      const auto [at, rest] = reach(last_directory_);
      return openat(at, rest, O_PATH | O_DIRECTORY | O_CLOEXEC);
    });
    if (opened) open_.push_back(std::move(opened));
  }
  struct stat status = {};
  const auto [at, rest] = reach(path);
  if (fstatat(at, rest, &status, 0) != 0) return std::nullopt;
  return Stamp::of(status);
}

std::string read_file(const std::string& path, std::uint64_t limit) {
  const auto check = [&](std::uint64_t size) {
    if (size > limit) throw Error(path + " is larger than the limit of " + format_size(limit));
  };
  const File file = File::open(path, O_RDONLY);
  const std::uint64_t size = file.stamp().size;
  check(size);
  std::string bytes;
  bytes.reserve(size);
  file.drain([&](std::string_view piece) { check(bytes.append(piece).size()); });
  return bytes;
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

std::string absolute_path(const std::string& path) {
  if (path.starts_with('/')) return path;
  std::error_code error;
  const std::filesystem::path directory = std::filesystem::current_path(error);
  if (error) throw_errno("find", "the working directory");
  return directory / path;
}

std::optional<std::string> link_target(const std::string& path) {
  std::error_code error;
  std::string target = std::filesystem::read_symlink(path, error);
  errno = error.value();
  return error ? std::nullopt : std::optional(std::move(target));
}

std::string random_name() {
  std::array<char, 8> bytes{};
  if (getentropy(bytes.data(), bytes.size()) != 0) throw_errno("get", "random numbers");
  return to_hex({bytes.data(), bytes.size()});
}

void make_directories(const std::string& path) {
  std::error_code error;
  if (!stamp_of(path)) std::filesystem::create_directories(path, error);
  errno = error.value();
  if (error) throw_errno("create the directory", path);
}

bool remove_file(const std::string& path) {
  if (unlink(path.c_str()) == 0) return true;
  if (!means_absent(errno)) throw_errno("remove", path);
  return false;
}

// This avoids opendir, whose descriptor would not be a File, and so would stay open in a forked
// child.
void for_each_name(const std::string& directory,
                   const std::function<void(std::string_view)>& visit) {
  const File listing = File::try_open(directory, O_RDONLY | O_DIRECTORY | O_NONBLOCK);
  if (!listing && errno == ENOENT) return;
  if (!listing) throw_errno("read the directory", directory);
  using Buffer = std::array<char, 32 << 10>;
  const std::unique_ptr<Buffer> buffer(new Buffer);
  // A directory that has been removed meanwhile gives ENOENT.
  if (!list_names(listing.descriptor(), *buffer, visit) && errno != ENOENT)
    throw_errno("read the directory", directory);
}

// glibc has closefrom only since 2.34, and Linux has close_range only since 5.9.
void close_descriptors_from(int first) {
  constexpr long close_range_call = 436;
  if (syscall(close_range_call, first, UINT_MAX, 0) == 0) return;
  close(first);  // to have a number to spare
  const int listing = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
  std::array<char, 1024> buffer{};
  list_names(listing, buffer, [&](std::string_view name) {
    const auto descriptor = static_cast<int>(parse_number(name).value_or(0));
    if (descriptor >= first && descriptor != listing) close(descriptor);
  });
  close(listing);
}

}  // namespace gcache

#include "base/file.hpp"

#include <dirent.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <memory>
#include <utility>

#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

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

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

File File::try_open(const std::string& path, int flags) {
  File file(-1, path);
  file.descriptor_ = ::open(path.c_str(), flags | O_CLOEXEC, 0666);
  return file;
}

File File::open(const std::string& path, int flags) {
  File file = try_open(path, flags);
  if (!file) throw_errno((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return file;
}

File File::duplicate(int descriptor, std::string name) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, 3);
  if (copy < 0) throw_errno("use", name);
  return {copy, std::move(name)};
}

File File::temporary() {
  const std::string folder = setting("TMPDIR").value_or("/tmp");
  const std::string name = "a temporary file in " + folder + " (TMPDIR)";
  std::string path = folder + "/gcache-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  if (descriptor < 0) throw_errno("create", name);
  unlink(path.c_str());
  return {descriptor, name};
}

File File::in_memory(const char* name) {
  const int descriptor = memfd_create(name, MFD_CLOEXEC);
  if (descriptor < 0) throw_errno("create", name);
  return {descriptor, name};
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
  // Not on the stack, which in a host program's thread may be small.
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
  if (::close(std::exchange(descriptor_, -1)) != 0) throw_errno("write", name_);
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
    // What follows a doubled slash would pass for an absolute path.
    const bool is_below = known > 0 && whole.size() > known && whole[known] != '/';
    return is_below ? std::pair(open_.back().descriptor(), &whole[known])
                    : std::pair(AT_FDCWD, whole.c_str());
  };
  const std::string_view folder = folder_of(path);
  if (folder != last_folder_) {
    last_folder_ = folder;
    neighbours_ = 0;
  } else if (++neighbours_ == 1 && !folder.empty() && open_.size() < most_open &&
             (open_.empty() || open_.back().name() != folder)) {
    const auto [at, rest] = reach(last_folder_);
    const int descriptor = openat(at, rest, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) open_.emplace_back(descriptor, last_folder_);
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
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) throw_errno("find", "the working folder");
  return folder.data() + ("/" + path);
}

void make_folders(const std::string& path) {
  const auto made = [&] { return mkdir(path.c_str(), 0777) == 0 || errno == EEXIST; };
  if (made()) return;
  const std::size_t slash = path.rfind('/');
  if (errno == ENOENT && slash != std::string::npos && slash > 0) {
    make_folders(path.substr(0, slash));
    if (made()) return;
  }
  throw_errno("create the folder", path);
}

bool remove_file(const std::string& path) {
  if (unlink(path.c_str()) == 0) return true;
  if (!means_absent(errno)) throw_errno("remove", path);
  return false;
}

void for_each_name(const std::string& folder, const std::function<void(std::string_view)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) {
    if (errno == ENOENT) return;
    throw_errno("read the folder", folder);
  }
  while (true) {
    errno = 0;
    const dirent* item = readdir(listing.get());
    if (item == nullptr) break;
    const std::string_view name = item->d_name;
    if (name != "." && name != "..") visit(name);
  }
  if (errno != 0) throw_errno("read the folder", folder);
}

}  // namespace gcache

#include "base/atomic_file.hpp"

#include <unistd.h>

#include <climits>
#include <cstdio>
#include <tuple>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache {
namespace {

// Unlike realpath, this also follows a link to a file that does not exist yet.
std::string follow_links(std::string path) {
  for (int hops = 0; hops < 40; ++hops) {
    const auto target = link_target(path);
    if (!target) return path;
    path = path_in(directory_of(path), *target);
  }
  errno = ELOOP;
  throw_errno("write", path);
}

// Touches the file and returns true if it already holds `bytes`. That is worth checking because
// replacing a file makes ext4 write to the disk at once, which can take a fifth of a hit's time.
bool refresh_if_equal(const std::string& path, const Blob& bytes) try {
  const auto stamp = stamp_of(path);
  if (!stamp || !stamp->is_file() || stamp->size != bytes.size()) return false;
  File file = File::try_open(path, O_RDWR | O_NONBLOCK);
  return file && Blob::of_file(std::move(file)) == bytes &&
         utimensat(AT_FDCWD, path.c_str(), nullptr, 0) == 0;
} catch (const Error&) {
  return false;  // another writer may have touched the file while we compared it
}

}  // namespace

std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  const auto number = parse_number(base_name(path));
  const std::string_view directory = directory_of(path);
  if (!number || *number > INT_MAX || (directory != "/dev/fd/" && directory != "/proc/self/fd/")) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

AtomicFile::AtomicFile(const std::string& path, Timeout timeout) {
  if (find_target(path)) create_temp_file(lock_.emplace(target_, path, timeout).temp_path(), path);
}

AtomicFile::AtomicFile(const std::string& path, WithoutLock) {
  if (find_target(path) && !create_unnamed_file(path))
    create_temp_file(temp_path_for(target_), path);
}

bool AtomicFile::find_target(const std::string& path) {
  if (const auto descriptor = descriptor_named(path)) {
    file_ = File::duplicate(*descriptor, path == "-" ? "to standard output" : path);
  } else if (const auto existing = stamp_of(path); existing && !existing->is_file()) {
    file_ = File::open(path, O_WRONLY);
  } else {
    target_ = follow_links(path);
  }
  return !file_;
}

void AtomicFile::create_temp_file(const std::string& temp_path, const std::string& shown) {
  file_ = File::try_open(temp_path, O_RDWR | O_CREAT | O_EXCL);
  if (!file_) throw_errno("write", shown);
  file_.set_name(shown);
  temp_path_ = temp_path;
  inherit_permissions();
}

bool AtomicFile::create_unnamed_file(const std::string& shown) {
  File file = File::try_open(std::string(directory_of(target_)) + ".", O_RDWR | O_TMPFILE);
  // Before Linux 6.0, a file system without ACLs ignores the umask for such a file.
  if (!file || (file.stamp().mode & S_IWOTH) != 0) return false;
  file_ = std::move(file);
  file_.set_name(shown);
  inherit_permissions();
  return is_unnamed_ = true;
}

bool AtomicFile::link_unnamed_file() {
  const auto link_as = [own = "/proc/self/fd/" +
                              std::to_string(file_.descriptor())](const std::string& path) {
    return linkat(AT_FDCWD, own.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (link_as(target_)) return true;
  // A link cannot replace a file.
  if (const std::string path = temp_path_for(target_); link_as(path)) {
    temp_path_ = path;
  } else {
    // There may be no /proc, or a security policy against links.
    const File unnamed = std::exchange(file_, File());
    create_temp_file(path, unnamed.name());
    lseek(unnamed.descriptor(), 0, SEEK_SET);
    unnamed.drain(file_.writer());
  }
  return false;
}

void AtomicFile::claim() {
  if (!temp_path_.empty()) claim_.emplace(Claim::Kind::file, absolute_path(temp_path_));
}

void AtomicFile::inherit_permissions() const {
  struct stat old = {};
  if (stat(target_.c_str(), &old) != 0) return;
  // Keep the old file's group, or the users who shared that file would be shut out.
  std::ignore = fchown(file_.descriptor(), static_cast<uid_t>(-1), old.st_gid);
  fchmod(file_.descriptor(), old.st_mode & 0777);
}

void AtomicFile::show_progress() const {
  if (lock_) lock_->show_progress();
}

AtomicFile::~AtomicFile() {
  if (!temp_path_.empty()) unlink(temp_path_.c_str());
}

void AtomicFile::sync() const {
  if (!temp_path_.empty() || is_unnamed_) file_.sync();
}

void AtomicFile::commit() {
  if (std::exchange(is_unnamed_, false) && link_unnamed_file()) return file_.close();
  if (temp_path_.empty()) return;
  // NFS may report a write error only on close, so close before the rename.
  file_.close();
  if (std::rename(temp_path_.c_str(), target_.c_str()) != 0) throw_errno("write", target_);
  temp_path_.clear();
  lock_.reset();
}

void replace_file(const std::string& path, const Blob& bytes) {
  if (!descriptor_named(path) && refresh_if_equal(path, bytes)) return;
  AtomicFile output(path, AtomicFile::WithoutLock());
  if (bytes.size() >= mebibyte) output.claim();
  bytes.send(output.file().writer());
  output.commit();
}

}  // namespace gcache

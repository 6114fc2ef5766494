#include "base/atomic_file.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

// Unlike realpath, also follows a link to a file that does not exist yet.
std::string follow_links(std::string path) {
  std::array<char, PATH_MAX> target{};
  for (int hops = 0; hops < 40; ++hops) {
    const ssize_t size = readlink(path.c_str(), target.data(), target.size());
    if (size <= 0) return path;
    path = target[0] == '/' ? "" : std::string(folder_of(path));
    path.append(target.data(), static_cast<std::size_t>(size));
  }
  errno = ELOOP;
  throw_errno("write", path);
}

File claim_draft(const std::string& draft, const std::string& shown) {
  while (true) {
    File file = File::try_open(draft, O_RDWR | O_CREAT | O_EXCL);
    const bool created = static_cast<bool>(file);
    if (!created) {
      if (errno != EEXIST) throw_errno("write", shown);
      file = File::try_open(draft, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
      // Another user's draft can still be waited for.
      if (!file && errno == EACCES) file = File::try_open(draft, O_RDONLY | O_NOFOLLOW);
      if (!file && errno == ENOENT) continue;
      if (!file) throw_errno("write", draft);
    }
    // On a file system without locks, writers go unqueued.
    while (flock(file.descriptor(), LOCK_EX) != 0 && errno == EINTR) continue;
    const auto present = stamp_of(draft);
    if (!present || !present->same_file(file.stamp())) continue;  // its writer has finished
    if (created) return file;
    remove_file(draft);  // its writer has died
  }
}

// Replacing a file makes ext4 write to the disk at once, which can take a fifth of a hit.
bool refresh_if_equal(const std::string& path, std::string_view bytes) {
  const auto stamp = stamp_of(path);
  if (!stamp || !stamp->is_file() || stamp->size != bytes.size()) return false;
  const File file = File::try_open(path, O_RDWR | O_NONBLOCK);
  if (!file) return false;
  bool equal = true;
  file.drain([&](std::string_view piece) {
    equal = equal && bytes.starts_with(piece);
    if (equal) bytes.remove_prefix(piece.size());
  });
  return equal && bytes.empty() && futimens(file.descriptor(), nullptr) == 0;
}

}  // namespace

std::optional<int> descriptor_named(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  const auto number = parse_number(base_name(path));
  const std::string_view folder = folder_of(path);
  if (!number || *number > INT_MAX || (folder != "/dev/fd/" && folder != "/proc/self/fd/")) {
    return std::nullopt;
  }
  return static_cast<int>(*number);
}

AtomicFile::AtomicFile(const std::string& path) {
  if (const auto descriptor = descriptor_named(path)) {
    file_ = File::duplicate(*descriptor, path == "-" ? "to standard output" : path);
    return;
  }
  const auto existing = stamp_of(path);
  if (existing && !existing->is_file()) {
    file_ = File::open(path, O_WRONLY);
    return;
  }
  target_ = follow_links(path);
  const std::string draft = std::string(folder_of(target_)) + "." +
                            std::string(base_name(target_).substr(0, 200)) + ".gcache-draft";
  file_ = claim_draft(draft, path);
  file_.set_name(path);
  draft_ = draft;
  if (existing) fchmod(file_.descriptor(), static_cast<mode_t>(existing->mode & 0777));
}

AtomicFile::~AtomicFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void AtomicFile::sync() const {
  if (!draft_.empty()) file_.sync();
}

void AtomicFile::commit() {
  if (draft_.empty()) return;
  // Closing a second descriptor brings out NFS's write errors while the first keeps the lock.
  File::duplicate(file_.descriptor(), file_.name()).close();
  if (std::rename(draft_.c_str(), target_.c_str()) != 0) throw_errno("write", target_);
  draft_.clear();
  file_ = File();
}

void replace_file(const std::string& path, std::string_view bytes) {
  if (!descriptor_named(path) && refresh_if_equal(path, bytes)) return;
  AtomicFile output(path);
  output.file().write(bytes);
  output.commit();
}

}  // namespace gcache

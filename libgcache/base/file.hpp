// The one place where gcache's own reads and writes meet the operating system.
#pragma once

#include <fcntl.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/stamp.hpp"
#include "base/stream.hpp"

namespace gcache {

// An open descriptor, closed on exec. Failures throw an Error that names the file.
class File {
 public:
  File() = default;
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(File&& other) noexcept { *this = std::move(other); }
  File& operator=(File&& other) noexcept;
  ~File();

  static File open(const std::string& path, int flags);
  // A closed File on failure, with the cause in errno.
  static File try_open(const std::string& path, int flags);
  static File duplicate(int descriptor, std::string name);
  // Has no name, so nothing is left of it after a crash.
  static File temporary();
  // Needs no disk.
  static File in_memory(const char* name);

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }
  [[nodiscard]] Stamp stamp() const;
  // By which another process can open it, for as long as it is open here.
  [[nodiscard]] std::string path_for_others() const;

  // Fills the buffer unless the file ends first.
  std::size_t read(char* buffer, std::size_t size) const;
  // Shorter than `size` if the file ends first.
  [[nodiscard]] std::string read_at(std::uint64_t offset, std::size_t size) const;
  [[nodiscard]] std::string contents() const { return read_at(0, stamp().size); }
  // From the present position to the end; works on pipes.
  void drain(const Sink& sink) const;

  void write(std::string_view bytes) const;
  void write_at(std::uint64_t offset, std::string_view bytes) const;
  void truncate(std::uint64_t size) const;
  void sync() const;
  // Reports what a network file system only finds out on close.
  void close();

 private:
  int descriptor_ = -1;
  std::string name_;
};

// Follows links. Nothing on failure, with the cause in errno.
std::optional<Stamp> stamp_of(const std::string& path);
inline bool means_absent(int code) { return code == ENOENT || code == ENOTDIR; }

// stamp_of for paths that come sorted. Most of the cost of `stat` is the walk to the folder, so
// neighbours share one.
class StampWalker {
 public:
  std::optional<Stamp> stamp_of(const std::string& path);

 private:
  // Each lies in the one before it.
  std::vector<File> open_;
  std::string last_folder_;
  std::size_t neighbours_ = 0;
};

// Refuses a file of more than `limit` bytes.
std::string read_file(const std::string& path, std::uint64_t limit);
std::optional<std::string> real_path(const std::string& path);
// A relative path gets the working folder before it. Links in `path` stay as they are.
std::string absolute_path(const std::string& path);

void make_folders(const std::string& path);
// False if there was no such file.
bool remove_file(const std::string& path);
// Skips "." and "..". A folder that does not exist is empty.
void for_each_name(const std::string& folder, const std::function<void(std::string_view)>& visit);

}  // namespace gcache

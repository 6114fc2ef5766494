#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "base/sha256.hpp"
#include "base/stream.hpp"

namespace gcache {

// An immutable sequence of bytes that may be too large for memory. A small blob is held in a
// string. A large one stays where it is, in a file or a compressed entry, and is read again at each
// use. Any function that reads the bytes can therefore throw: Error if the source cannot be read,
// and Corruption if it is corrupt or ends early.
//
// Copies are cheap, because they share their source and keep it alive. A Blob is not thread-safe,
// even through const functions, and its copies may share read state with it.
class Blob {
 public:
  // Returns a reader of the bytes that start at the given offset.
  using Opener = std::function<std::unique_ptr<Reader>(std::uint64_t)>;

  Blob() = default;
  Blob(std::string bytes);
  Blob(const char* bytes) : Blob(std::string(bytes)) {}
  Blob(Opener opener, std::uint64_t size) : opener_(std::move(opener)), size_(size) {}

  // What to do about a file that changes while a Blob refers to it. With `refused`, a small file is
  // read at once, and reading a large one throws Error if its size or modification time has
  // changed. With `ignored`, nothing is checked.
  enum class Changes { refused, ignored };
  // These two return the whole of a regular file, and throw Error for any other kind of file.
  static Blob of_file(File file, Changes changes = Changes::refused);
  static Blob of_file(const std::string& path);
  // Wraps a source that can only be read from its start, such as a compressed stream. Reading parts
  // in ascending order takes one pass. Going back calls `open` again.
  static Blob of_stream(std::function<std::unique_ptr<Reader>()> open, std::uint64_t size);
  // Concatenates `parts` without copying their bytes.
  static Blob joined(std::vector<Blob> parts);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  // Returns a range of this blob without copying it. The range is clamped to the blob's end.
  [[nodiscard]] Blob part(std::uint64_t offset, std::uint64_t size = UINT64_MAX) const;

  // Returns a reader that starts at `offset`, which must not exceed size(). The reader may outlive
  // this object.
  [[nodiscard]] std::unique_ptr<Reader> open(std::uint64_t offset = 0) const;
  // Passes all the bytes to `sink`, in pieces.
  void send(const Sink& sink) const;
  // Calls `visit` on successive windows of the bytes. Each window starts with the last `overlap`
  // bytes of the one before, so a search misses no match of up to that length. Stops as soon as
  // `visit` returns true, and returns whether it did.
  bool any_window(std::size_t overlap, const std::function<bool(std::string_view)>& visit) const;
  [[nodiscard]] bool contains(std::string_view text) const;
  bool operator==(const Blob& other) const;

  // Reads the whole blob into memory, where it stays. The reference is valid until this object is
  // destroyed, assigned to or emptied by take().
  const std::string& text() const;
  // Like text(), but moves the bytes out and leaves this object empty.
  std::string take();

 private:
  mutable std::shared_ptr<std::string> held_;
  mutable Opener opener_;
  std::uint64_t size_ = 0;
};

inline Digest digest_of(const Blob& bytes) {
  Sha256 hash;
  bytes.send([&](std::string_view piece) { hash.add(piece); });
  return hash.finish();
}

// Builds a Blob whose size is not known in advance. Past a few megabytes, the bytes go to a
// temporary file, or to a file in memory if none can be created. Throws Error if a write fails. A
// Spool is not thread-safe.
class Spool {
 public:
  void append(std::string_view bytes);
  [[nodiscard]] std::uint64_t size() const { return size_; }
  // Returns all that was appended. Call it once, after the last append().
  Blob finish();

 private:
  std::string held_;
  File file_;
  std::uint64_t size_ = 0;
};

}  // namespace gcache

#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <string>

#include "jkt/archive.hpp"

namespace gcache::jkt {

constexpr std::uint64_t default_block_size = 8 << 20;

// Writes a .jkt file from front to back without seeking, so the output can be a pipe. Blocks are
// compressed on a few threads, and the bytes written do not depend on how many.
//
// Throws Error if a write fails, or if the file would exceed a limit of the format. The output is
// not a valid file until finish() returns. A Writer is not thread-safe.
class Writer {
 public:
  // Writes the header at once. `out` must outlive the Writer.
  explicit Writer(const File& out, std::uint64_t block_size = default_block_size);

  // Says how many entries will follow at most, which saves memory if they are many.
  void reserve(std::size_t entries);

  // Starts the file with the first `entries` entries of `former`, which must have the same block
  // size. Call it before any begin_entry(). Blocks that hold only those entries are copied without
  // being compressed again. Throws Corruption if one of the blocks is bad.
  void copy_leading(Archive& former, std::size_t entries);
  // Starts an entry. The caller must then write() exactly `entry.size` bytes, the encoded entry.
  // Entries must come in the order of comes_before, and each id only once.
  void begin_entry(const Summary& entry);
  void write(std::string_view bytes);
  // Writes the remaining blocks, the index and the trailer. Returns the size of the file.
  std::uint64_t finish();

 private:
  struct Pending {
    Stream stream;
    std::future<std::string> frame;
  };

  void append(Stream stream, std::string_view bytes);
  void start_block(Stream stream);
  void write_oldest_block();
  void put_block(Stream stream, std::string_view frame, const Digest& digest);
  void put(std::string_view bytes);

  const File& out_;
  unsigned threads_;
  Index index_;
  std::uint64_t head_left_ = 0;
  PerStream<std::string> filling_;
  std::deque<Pending> compressing_;
  std::uint64_t written_ = 0;
};

}  // namespace gcache::jkt

#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <string>

#include "jkt/format.hpp"

namespace gcache::jkt {

constexpr std::uint64_t default_block_size = 8 << 20;

// Writes a .jkt front to back, so it can go down a pipe. Blocks are compressed on a few threads;
// the bytes do not depend on how many.
class Writer {
 public:
  explicit Writer(const File& out, std::uint64_t block_size = default_block_size);

  // Entries come in the order of comes_before, each followed by exactly its size in bytes.
  void begin_entry(const Summary& entry);
  void write(std::string_view bytes);
  // Returns the size of the file.
  std::uint64_t finish();

 private:
  struct Pending {
    Stream stream;
    std::future<std::string> frame;
  };

  void append(Stream stream, std::string_view bytes);
  void start_block(Stream stream);
  void write_oldest_block();
  void put(std::string_view bytes);

  const File& out_;
  Index index_;
  std::uint64_t head_left_ = 0;
  PerStream<std::string> filling_;
  std::deque<Pending> compressing_;
  std::uint64_t written_ = 0;
};

}  // namespace gcache::jkt

#include "jkt/writer.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/parallel.hpp"
#include "base/units.hpp"
#include "base/zstd.hpp"
#include "cache/limits.hpp"

namespace gcache::jkt {
namespace {

constexpr int level = 9;
// A match may reach back through a whole block.
constexpr int window_log = std::countr_zero(default_block_size);
// Each takes about 30 MiB.
constexpr unsigned max_threads = 4;

[[noreturn]] void refuse_size(const File& out, const std::string& excess) {
  throw Error("cannot write " + out.name() + ": " + excess +
              "; trim the cache with `gcache prune` or `gcache save --used`");
}

}  // namespace

Writer::Writer(const File& out, std::uint64_t block_size) : out_(out) {
  index_.block_size = block_size;
  put(encode_header());
}

void Writer::begin_entry(const Summary& entry) {
  if (index_.entries.size() == limits::file_entries) {
    refuse_size(out_, "a .jkt holds at most " + std::to_string(limits::file_entries) + " entries");
  }
  index_.entries.push_back(entry);
  head_left_ = entry.head_size;
}

void Writer::write(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, head_left_);
  head_left_ -= head.size();
  append(heads, head);
  append(bodies, bytes.substr(head.size()));
}

void Writer::append(Stream stream, std::string_view bytes) {
  std::string& block = filling_[stream];
  while (!bytes.empty()) {
    block.reserve(index_.block_size);
    const std::string_view piece = bytes.substr(0, index_.block_size - block.size());
    block += piece;
    bytes.remove_prefix(piece.size());
    if (block.size() == index_.block_size) start_block(stream);
  }
}

void Writer::start_block(Stream stream) {
  if (compressing_.size() >= std::min(core_count(), max_threads)) write_oldest_block();
  auto work = [block = std::exchange(filling_[stream], {})] {
    return compress(block, level, window_log);
  };
  compressing_.push_back({stream, std::async(std::launch::async, std::move(work))});
}

void Writer::write_oldest_block() {
  const std::string frame = compressing_.front().frame.get();
  index_.blocks.push_back({compressing_.front().stream, frame.size(), sha256(frame), written_});
  compressing_.pop_front();
  put(frame);
}

std::uint64_t Writer::finish() {
  for (const Stream stream : {heads, bodies}) {
    if (!filling_[stream].empty()) start_block(stream);
  }
  while (!compressing_.empty()) write_oldest_block();
  const std::string index = encode_index(index_);
  if (index.size() > limits::index_bytes) {
    refuse_size(out_, "its index would pass " + format_size(limits::index_bytes));
  }
  put(encode_tail(index, index_.entries.size(), level));
  return written_;
}

void Writer::put(std::string_view bytes) {
  out_.write(bytes);
  written_ += bytes.size();
}

}  // namespace gcache::jkt

#include <map>
#include <set>
#include <utility>

#include "base/errors.hpp"
#include "base/units.hpp"
#include "gcache/allocator.hpp"

namespace gcache {
namespace {

// Divides one large block from another allocator, using best fit. A released block is merged with
// the gaps on both sides of it.
class Arena final : public Allocator {
 public:
  Arena(std::unique_ptr<Allocator> source, std::size_t bytes)
      : source_(std::move(source)), bytes_(bytes - bytes % block_alignment) {
    if (!source_) throw_usage("an arena needs an allocator to take its memory from");
    if (bytes_ == 0) throw_usage("an arena needs at least " + format_size(block_alignment));
    start_ = source_->allocate(bytes_);
    if (start_ == 0)
      throw Error("there is no room for an arena of " + format_size(bytes_) + " " +
                  source_->where());
    add_gap(start_, bytes_);
  }
  ~Arena() override { source_->release(start_, bytes_); }

  DevicePointer allocate(std::size_t bytes) override {
    const auto best = gaps_by_size_.lower_bound({bytes, 0});
    if (best == gaps_by_size_.end()) return 0;
    const auto [size, block] = *best;
    remove_gap(gaps_.find(block));
    if (size > bytes) add_gap(block + bytes, size - bytes);
    return block;
  }

  void release(DevicePointer block, std::size_t bytes) noexcept override {
    if (const auto after = gaps_.find(block + bytes); after != gaps_.end()) {
      bytes += after->second;
      remove_gap(after);
    }
    if (auto before = gaps_.lower_bound(block); before != gaps_.begin()) {
      if (--before; before->first + before->second == block) {
        block = before->first;
        bytes += before->second;
        remove_gap(before);
      }
    }
    add_gap(block, bytes);
  }

  std::size_t capacity() override { return bytes_; }
  std::string where() override {
    const std::size_t gap = gaps_by_size_.empty() ? 0 : gaps_by_size_.rbegin()->first;
    return "in the arena of " + format_size(bytes_) + ", whose largest gap is " + format_size(gap);
  }

  void wait() override { source_->wait(); }
  void* allocate_host(std::size_t bytes) override { return source_->allocate_host(bytes); }
  void release_host(void* memory) noexcept override { source_->release_host(memory); }
  void copy_to_host(void* to, DevicePointer from, std::size_t bytes) override {
    source_->copy_to_host(to, from, bytes);
  }
  void copy_to_device(DevicePointer to, const void* from, std::size_t bytes) override {
    source_->copy_to_device(to, from, bytes);
  }
  void fill_with_zeros(DevicePointer block, std::size_t bytes) override {
    source_->fill_with_zeros(block, bytes);
  }

 private:
  using Gaps = std::map<DevicePointer, std::size_t>;

  void add_gap(DevicePointer start, std::size_t bytes) {
    gaps_.emplace(start, bytes);
    gaps_by_size_.emplace(bytes, start);
  }
  void remove_gap(Gaps::iterator gap) {
    gaps_by_size_.erase({gap->second, gap->first});
    gaps_.erase(gap);
  }

  std::unique_ptr<Allocator> source_;
  std::size_t bytes_;
  DevicePointer start_ = 0;
  Gaps gaps_;
  std::set<std::pair<std::size_t, DevicePointer>> gaps_by_size_;
};

}  // namespace

std::unique_ptr<Allocator> arena_allocator(std::unique_ptr<Allocator> source, std::size_t bytes) {
  return std::make_unique<Arena>(std::move(source), bytes);
}

}  // namespace gcache

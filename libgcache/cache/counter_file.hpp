#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace gcache {

// Maps a counter's name to its value. The names are stored on disk, so they must not change.
using CounterValues = std::map<std::string, std::uint64_t>;

// The small file of named numbers that all processes of one store share. It holds the statistics,
// the bound on the store's size and the remote's health. None of them decides a hit, so a corrupt
// file reads as if its counters were absent. A CounterFile is thread-safe.
class CounterFile {
 public:
  explicit CounterFile(std::string directory) : directory_(std::move(directory)) {}

  // Reads the counters without taking the lock. The result is empty if the file cannot be opened.
  [[nodiscard]] CounterValues read() const;
  // Reads the counters, calls `change` and writes them back, all under the store's only lock.
  // `change` must be brief, and must not call update(). Throws Error if the file cannot be written,
  // or if a stopped process holds the lock.
  void update(const std::function<void(CounterValues&)>& change) const;

 private:
  std::string directory_;
};

}  // namespace gcache

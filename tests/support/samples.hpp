#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "cache/store.hpp"

namespace gcache::test {

class Directory {
 public:
  Directory();
  Directory(const Directory&) = delete;
  Directory& operator=(const Directory&) = delete;
  ~Directory();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_;
};

using Random = std::mt19937_64;

std::string random_bytes(Random& random, std::size_t size);
// Equal `identity` gives an equal id; the payload comes from `random`.
Entry sample_entry(std::uint64_t identity, Random& random, std::size_t max_output = 3000);

EntryId put(Store& store, const Entry& entry);
std::vector<Entry> all_entries(Storage& storage);

void write_text(const std::string& path, const std::string& text);
std::string read_text(const std::string& path);

}  // namespace gcache::test

// The list of the items that one program has compiled.
//
// A remote cannot be listed, and a store holds the items of every program. So each has an index for
// each program, which is an entry too. It is only a hint: every item is checked when it is read.
#pragma once

#include <string>
#include <vector>

#include "cache/storage.hpp"

namespace gcache::frameworks {

struct IndexedItem {
  Digest key{};
  Summary summary;
};

class ItemIndex {
 public:
  explicit ItemIndex(const std::string& program_name);

  // Adds what the index in `storage` lists, if there is one. Throws Error if it cannot be read.
  void read_from(Storage& storage);
  // Adds an item as the newest.
  void add(IndexedItem item);

  // Oldest first.
  [[nodiscard]] const std::vector<IndexedItem>& items() const { return items_; }
  // Returns the entry of the newest 20,000 items, one for each key. Its id is always the same.
  [[nodiscard]] Entry to_entry() const;

 private:
  Request request_;
  std::vector<IndexedItem> items_;
};

}  // namespace gcache::frameworks

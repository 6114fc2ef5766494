// The list of the items that one program has used.
//
// A remote cannot be listed, and a store holds the items of every program. So each has an index for
// each program, which is an entry too. It is only a hint: every item is checked when it is read.
#pragma once

#include <array>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "cache/storage.hpp"
#include "frameworks/program.hpp"

namespace gcache::frameworks {

constexpr std::size_t max_items = 100'000;

// Returns the requests of a program's indexes. The first is that of its whole command line and the
// contents of its scripts. With a `name`, the second is shared by all commands of that name.
std::vector<Request> index_requests(const Program& program, const std::string& name);

// Its views last only as long as what they were made from.
struct IndexedItem {
  Digest key{};
  EntryId id{};
  std::uint64_t size = 0;
  std::string_view framework;
  std::string_view name;
};

// It stands for a file that a framework has built with a compiler that gcache hooks.
using BuiltFile = std::array<char, 8>;
BuiltFile built_file(const std::string& framework, std::string_view path);

class ItemIndex {
 public:
  // Adds what the versions of an index in `storage` list, and returns their ids. Throws Error if
  // they cannot be read.
  std::vector<EntryId> read_from(Storage& storage, const Request& request);
  // These add items as the newest.
  void add(const IndexedItem& item);
  void add(const ItemIndex& other);

  [[nodiscard]] bool empty() const { return records_.empty() && built_files.empty(); }
  // Oldest first.
  void for_each(const std::function<void(const IndexedItem&)>& visit) const;
  // Returns the entry of the newest max_items items, one for each key. At a remote, which replaces
  // it by a conditional write, its id is always the same. Elsewhere each version has its own.
  [[nodiscard]] Entry to_entry(const Request& request, bool is_for_remote = false) const;

  std::set<BuiltFile> built_files;

 private:
  // Encoded, which takes half the memory.
  std::string records_;
};

// Returns the built files of all the indexes in a file. Throws Error if they cannot be read.
std::set<BuiltFile> built_files_in(Storage& file);

// Gives the entry an id of its own for these outputs.
void mark_contents(Entry& entry);

}  // namespace gcache::frameworks

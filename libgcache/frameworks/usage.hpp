// Follows the access log, to know which items a program has used, and which it is still writing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "frameworks/access_format.hpp"
#include "frameworks/contents.hpp"
#include "frameworks/place.hpp"

namespace gcache::frameworks {

// What the program has done with an item since it was last recorded.
struct ItemUse {
  // The modification time of a file when it was opened for writing with contents. The driver opens
  // files like that only to read them.
  std::int64_t modified_before = INT64_MAX;
  // How often Usage::age() has been called since the first use or the last write.
  std::uint8_t age = 0;
  bool is_written = false;
  bool is_from_launcher = false;

  [[nodiscard]] bool may_be_written() const { return is_written || modified_before != INT64_MAX; }
};

// What has become of an item that needs no further look until it is written again.
struct Settled {
  std::optional<EntryId> id;
  bool is_compiled = false;
  // Whether the program has written every byte of it.
  bool is_made_here = false;
};

struct PlaceUse {
  const Place* place = nullptr;
  // All are by their paths in the directory.
  std::map<std::string, ItemUse, std::less<>> pending = {};
  std::map<std::string, Settled, std::less<>> settled = {};
  std::set<std::string, std::less<>> built_files = {};
  std::set<std::string, std::less<>> listed_directories = {};
  std::set<std::string, std::less<>> files_made_in_units = {};
  bool has_product = false;
};

// Not thread-safe.
class Usage {
 public:
  explicit Usage(const std::vector<std::string>& command) : secrets_(command) {}

  // `place` must outlive this object.
  void watch(const Place& place) { places_.push_back({&place}); }
  void note(const FileRecord& record, std::string_view text);
  void age();

  // Returns whether a process has opened the file for writing, and has neither closed it nor ended
  // well. Either it is still at work, or it was killed.
  [[nodiscard]] bool is_unfinished(const Stamp& file) const {
    return writers_.contains({file.device, file.inode});
  }

  [[nodiscard]] std::vector<PlaceUse>& places() { return places_; }
  [[nodiscard]] const Secrets& secrets() const { return secrets_; }

 private:
  void note_writer(const FileRecord& record);
  static void note_path(PlaceUse& use, const FileRecord& record, std::string_view path);

  std::vector<PlaceUse> places_;
  // The processes that write each file, by its device and inode.
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::set<std::int64_t>> writers_;
  std::set<std::int64_t> carriers_;
  Secrets secrets_;
  // Most processes have the same variables.
  std::set<std::size_t> hashes_of_variables_;
};

}  // namespace gcache::frameworks

// Keeps a lookup from opening every version of a source that has been edited thousands of times.
//
// All those versions have one key, and only their manifests tell them apart. So when an entry does
// not hit, the filter notes the dependency that had changed, with the fingerprint that the entry
// needs. Thousands of such notes name the same few files. A later lookup fingerprints each of those
// once, and skips the entries that need something else. Any version can therefore still hit.
//
// A note only repeats a part of a manifest, which the entry's id covers. So it never becomes false,
// and holds for a .jkt file that is read in place as it does for the store. An entry without notes
// is simply opened, so it does not matter who added it, or whether the notes have been deleted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/compilation.hpp"
#include "cache/store.hpp"

namespace gcache {

// Serves one lookup in one storage. It does nothing for a key with few entries.
class VersionFilter : NonCopyable {
 public:
  // The notes are kept in `store`. It and `compilation` must outlive the filter.
  VersionFilter(Store& store, const Digest& key, const Compilation& compilation)
      : store_(store), key_(key), compilation_(compilation) {}

  // Returns what Storage::find does, less the entries that cannot hit. The latest few stay in any
  // case, as a miss is explained by comparison with them.
  std::vector<EntryId> find_in(Storage& storage);
  // Notes that the entry `id` did not hit because `changed`, from its manifest, has changed.
  void note(const EntryId& id, const Dependency& changed);
  // Saves the new notes, if there are enough to be worth a write. A failure is ignored.
  void save() const;

 private:
  // A dependency that some note names.
  struct Subject {
    DependencyKind kind = DependencyKind::file;
    PrefixedPath location;
    bool is_measured = false;
    std::optional<std::string> now = {};
  };
  struct Note {
    EntryId id;
    std::size_t subject;
    std::string_view fingerprint;  // a part of `file_`
  };

  void load();
  void sift(std::vector<EntryId>& ids);
  bool holds(const Note& note);
  [[nodiscard]] std::string encode_notes() const;

  Store& store_;
  Digest key_;
  const Compilation& compilation_;
  // The number of the key's entries, or 0 if they are too few to be filtered.
  std::size_t versions_ = 0;
  std::string file_;
  std::vector<Subject> subjects_;
  std::vector<Note> notes_;
  std::vector<std::pair<EntryId, Dependency>> learned_;
};

}  // namespace gcache

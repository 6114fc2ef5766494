// The directories that a portable compile knows only by virtual paths, such as /gcache-base. The
// hooks translate each path on its way to the kernel and back, so the compiler never learns where
// the directories are, and its output cannot depend on that.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/prefixes.hpp"
#include "observe/hooks.hpp"

namespace gcache {

constexpr const char* virtual_temporary_directory = "/gcache-temp";

// A directory is mapped one way if the files that are looked for in its virtual path are found,
// but a real path under it stays as it is. That suits /tmp, which holds other people's files too.
// Its real path is spelled with "/." at the end, so that only what came through the virtual one
// lies under it, for the hooks and among the dependencies.
inline bool is_one_way(std::string_view directory) { return directory.ends_with("/."); }

// An empty map leaves every text as it is.
class PathMap {
 public:
  struct Mapping {
    std::string virtual_path;
    std::string real_path;
    bool is_substitute = false;
  };

  PathMap() = default;
  explicit PathMap(const TreeSettings& settings);

  // Maps the absolute path `directory`, and its form without symbolic links, to /gcache-NAME. It
  // does nothing for the root, for a directory that is mapped already, if the name is
  // another directory's, or if there is no room.
  // If `directory` has a link in it, a virtual path turns back into that spelling, or with
  // `prefers_resolved` into the one without links.
  void add(std::string_view name, std::string_view directory, bool prefers_resolved = false);
  // Gives the file at the absolute `path` the name `file_name`. Call it after all directories are
  // added. If the file is in none of them, it appears in /gcache-NAME, which is mapped one way.
  void add_file(std::string_view name, const std::string& path, std::string_view file_name);
  // Turns /gcache-NAME into /gcache-NEW_NAME.
  void rename(std::string_view name, std::string_view new_name);
  // Has the compiler read the file `substitute` when it opens the mapped file `path`. Texts still
  // name the original. It does nothing if there is no room.
  void add_substitute(std::string_view path, std::string substitute);

  [[nodiscard]] bool empty() const { return mappings_.empty(); }
  [[nodiscard]] bool contains(std::string_view path) const { return to_virtual(path) != path; }
  // Returns whether resolving the virtual `path` gives a real one.
  [[nodiscard]] bool resolves_to_real(std::string_view path) const;
  // These two translate one path.
  [[nodiscard]] std::string to_virtual(std::string_view path) const;
  [[nodiscard]] std::string to_real(std::string_view path) const;
  // Translates the paths in any text. `escapes_spaces` is for a Make rule.
  [[nodiscard]] std::string real_text(std::string_view text, bool escapes_spaces = false) const;
  // Replaces each virtual directory in `text` with what `form` gives for it.
  [[nodiscard]] std::string translated(
      std::string_view text, const std::function<std::string(const Mapping&)>& form) const;

  // Adds a prefix for each directory, which is named after its virtual path.
  void add_prefixes(Prefixes& prefixes) const;
  void copy_to(TreeSettings& settings) const;

 private:
  [[nodiscard]] bool has_virtual(std::string_view path) const;
  // Returns the first mapping whose `side` is at the start of `text`, followed by one of `ends` or
  // by nothing. Substitutes count only if `is_access` says that a file is to be opened.
  [[nodiscard]] const Mapping* match(std::string Mapping::*side, std::string_view text,
                                     std::string_view ends, bool is_access = false) const;

  // A directory comes before those that contain it, and before its form without links.
  std::vector<Mapping> mappings_;
};

}  // namespace gcache

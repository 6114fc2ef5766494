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

// An empty map leaves every text as it is.
class PathMap {
 public:
  struct Mapping {
    std::string virtual_path;
    std::string real_path;

    [[nodiscard]] bool is_substitute() const { return virtual_path.rfind('/') > 0; }
  };

  PathMap() = default;
  explicit PathMap(const TreeSettings& settings);

  // Maps the absolute path `directory`, and its form without symbolic links, to /gcache-NAME. It
  // does nothing for the root, for a directory that is mapped already, or if there is no room.
  // If `directory` has a link in it, a virtual path turns back into that spelling, or with
  // `prefers_resolved` into the one without links.
  void add(std::string_view name, std::string_view directory, bool prefers_resolved = false);
  // Has the compiler read the file `substitute` when it opens the mapped file `path`. Texts still
  // name the original. It does nothing if there is no room.
  void add_substitute(std::string_view path, std::string substitute);

  [[nodiscard]] bool empty() const { return mappings_.empty(); }
  [[nodiscard]] bool contains(std::string_view path) const { return to_virtual(path) != path; }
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
  // Returns the first mapping whose `side` is at the start of `text`, followed by one of `ends` or
  // by nothing. Substitutes count only if `is_access` says that a file is to be opened.
  [[nodiscard]] const Mapping* match(std::string Mapping::*side, std::string_view text,
                                     std::string_view ends, bool is_access = false) const;

  // A directory comes before those that contain it, and before its form without links.
  std::vector<Mapping> mappings_;
};

}  // namespace gcache

// Divides a kernel's loads and stores into sites, the groups whose cache modes the search chooses
// independently.
#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "gcache/modes.hpp"
#include "ptx/unit.hpp"

namespace gcache::bench {

// Either the loads or the stores that meet the conditions of a ModeRule. The conditions mean what
// they do in ModeRule, and one that is left at its default matches every access.
struct Site {
  bool is_store = false;
  std::string file = {};
  unsigned line = 0;
  std::optional<unsigned> argument = {};
  unsigned access = 0;

  [[nodiscard]] bool is_whole_kernel() const { return line == 0 && !argument && access == 0; }

  // Returns the number of modes that the site can take. They are numbered from 1, as in LoadMode
  // and StoreMode, and 0 means unchanged.
  [[nodiscard]] unsigned mode_count() const;

  // Returns the rule that gives the site this mode. The rule names no kernel.
  [[nodiscard]] ModeRule rule(unsigned mode) const;

  // Returns a description such as "loads of k.cu:7 from argument 0".
  [[nodiscard]] std::string name() const;

  // clang-tidy mistakes the 0 in the generated `< 0` for a null pointer.
  auto operator<=>(const Site&) const = default;  // NOLINT(*-use-nullptr)
};

// Returns the sites of the accesses whose mode can be set. A site comes after those that contain
// it: first the whole kernel, then each line, followed by the line's arguments if it uses several.
// Without line information, the smaller sites are arguments and single instructions.
std::vector<Site> sites_of(const std::vector<MemoryAccess>& accesses);

// Returns all loads and stores of the kernel and of the functions that it calls.
// MemoryAccess::left_alone is empty for those whose mode can be set; ignore MemoryAccess::mode.
std::vector<MemoryAccess> accesses_of(const ptx::Unit& unit, const ptx::Function& kernel);

// A change to the source code that has the same effect as setting a site's mode.
struct SourceEdit {
  Site site;
  std::string mode;
  // What to do, such as "read argument 0 through __ldcs".
  std::string advice;
  // The present text of the source line, or empty if it cannot be read.
  std::string source;
};

// Returns the edits for the accesses that a rewrite changed. It reads the source files that the
// unit names, to quote their lines.
std::vector<SourceEdit> edits_for(const std::vector<MemoryAccess>& accesses, const ptx::Unit& unit);

}  // namespace gcache::bench

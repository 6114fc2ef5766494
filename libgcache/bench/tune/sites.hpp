// The parts of a kernel whose modes can be chosen apart.
#pragma once

#include <compare>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gcache/modes.hpp"
#include "ptx/unit.hpp"

namespace gcache::bench {

// The loads, or the stores, that fit the conditions of a ModeRule.
struct Site {
  bool is_store = false;
  std::string file = {};
  unsigned line = 0;
  std::optional<unsigned> argument = {};
  unsigned access = 0;

  [[nodiscard]] bool is_whole_kernel() const { return line == 0 && !argument && access == 0; }
  // The modes are numbered from 1, as LoadMode and StoreMode are.
  [[nodiscard]] unsigned mode_count() const;
  [[nodiscard]] ModeRule rule(unsigned mode) const;
  // "loads of k.cu:7 from argument 0".
  [[nodiscard]] std::string name() const;
  auto operator<=>(const Site&) const = default;  // NOLINT(*-use-nullptr): of the generated `< 0`
};

// Each comes after those that it is a part of: the whole kernel, its lines, and a line's arguments
// if it has several. Without line information there are arguments and single instructions.
std::vector<Site> sites_of(const std::vector<MemoryAccess>& accesses);

// All of the kernel's, with whether a mode could be set.
std::vector<MemoryAccess> accesses_of(const ptx::Unit& unit, const ptx::Function& kernel);

// What to write in the source to get the same.
struct SourceEdit {
  Site site;
  std::string mode;
  // "read argument 0 through __ldcs".
  std::string advice;
  // The line as it stands; empty if it cannot be read.
  std::string source;
};
std::vector<SourceEdit> edits_for(const std::vector<MemoryAccess>& accesses, const ptx::Unit& unit);

}  // namespace gcache::bench

#pragma once

#include <string>
#include <vector>

#include "gcache/modes.hpp"
#include "ptx/names.hpp"

namespace gcache::ptx {

// Part of every request with modes. It must change whenever `rewrite` gives another result.
constexpr const char* rewriter_version = "cache modes 1";

struct Rewritten {
  std::string text;
  std::vector<MemoryAccess> accesses;
};

// Changes modifiers, and leaves every other byte. Where a kernel needs a device function in a form
// that its other callers must not get, that kernel calls a copy, which follows the original.
// Throws for a rule that does not fit the unit.
Rewritten rewrite(const Unit& unit, const std::vector<ModeRule>& rules,
                  const LoweredNames& lowered = {});

// As NVVM would have written it without -lineinfo.
std::string without_line_information(const Unit& unit);

}  // namespace gcache::ptx

// The entry point of the PTX rewriter, which sets the cache modes of loads and stores. Its
// functions do not modify the Unit, so threads may share one.
#pragma once

#include <string>
#include <vector>

#include "gcache/modes.hpp"
#include "ptx/names.hpp"

namespace gcache::ptx {

// This is part of the request, and so of the key, of every compile with cache modes. Change it
// whenever rewrite() or apply() starts to give a different result, or old entries will still hit.
constexpr const char* rewriter_version = "cache modes 1";

struct Rewritten {
  std::string text;
  // Every access that a rule gave a mode, whether changed or left alone, sorted by number.
  std::vector<MemoryAccess> accesses;
};

// Applies the rules to the unit's text. It edits the modifiers of loads and stores, and preserves
// all other bytes, with one exception. If a kernel needs a device function with modes that its
// other callers must not get, a renamed copy is inserted after the original, and that kernel calls
// the copy.
//
// Throws an Error if a rule does not fit the unit, or if a function that needs a copy has variables
// that cannot be duplicated.
Rewritten rewrite(const Unit& unit, const std::vector<ModeRule>& rules,
                  const LoweredNames& lowered = {});

// Returns the unit's text as NVVM would have written it without -lineinfo.
std::string without_line_information(const Unit& unit);

}  // namespace gcache::ptx

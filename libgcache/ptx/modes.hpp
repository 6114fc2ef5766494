// Cache modes by name, and in the modifiers of one instruction.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "gcache/modes.hpp"
#include "ptx/unit.hpp"

namespace gcache::ptx {

// In the order of the enumerations.
constexpr std::array<std::string_view, 8> load_mode_names{"",   "ca", "cg", "cs",
                                                          "lu", "cv", "nc", "no_allocate"};
constexpr std::array<std::string_view, 5> store_mode_names{"", "wb", "cg", "cs", "wt"};

std::string_view name_of(LoadMode mode);
std::string_view name_of(StoreMode mode);
// These throw a usage error that lists the modes.
LoadMode load_mode_named(std::string_view name);
StoreMode store_mode_named(std::string_view name);

// All of it, in words: "loads cs, kernel k, line 7".
std::string describe(const ModeRule& rule);

std::size_t count_changed(const std::vector<MemoryAccess>& accesses);

// A load or store of global memory, or through a pointer that may lead there.
bool is_access(const Instruction& instruction);
bool may_write_global_memory(const Instruction& instruction);
// As a kernel does that waits for what another writes.
bool may_synchronise(const Instruction& instruction);

// Why giving it that mode might change more than its speed, or would change nothing; else null.
// That `nc` needs read-only data is for the caller to see to.
const char* obstacle_to(std::string_view mode, const Instruction& access, const Unit& unit);

// Puts `text` in the place of a token.
struct Edit {
  const Token* token = nullptr;
  std::string text;

  bool operator==(const Edit&) const = default;
};
std::vector<Edit> edits_for(std::string_view mode, const Instruction& access);

}  // namespace gcache::ptx

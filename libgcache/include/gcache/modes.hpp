/// Cache modes for a kernel's global loads and stores. They are hints to the hardware: gcache sets
/// one only where the kernel's results stay the same. Later versions add fields at the end.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gcache {

/// Named as in PTX.
enum class LoadMode { unchanged, ca, cg, cs, lu, cv, nc, no_allocate };
enum class StoreMode { unchanged, wb, cg, cs, wt };

/// Gives modes to the accesses that fit all of its conditions. Of two rules, the later one wins.
struct ModeRule {
  LoadMode load = LoadMode::unchanged;
  StoreMode store = StoreMode::unchanged;
  /// As in the source ("scale", "reduce<float>") or in the code; empty for all. It covers the
  /// device functions that the kernel calls by name, and other kernels do not notice.
  std::string kernel = {};
  /// A source file's name without its folder, and a line in it; empty and 0 for any.
  std::string file = {};
  unsigned line = 0;
  /// Only accesses through this argument of the kernel, counted from 0.
  std::optional<unsigned> argument = {};
  /// Only the instruction with this MemoryAccess::number; 0 for any.
  unsigned access = 0;
  /// A promise that nothing writes what these arguments point to while the kernel runs, not even
  /// through another pointer. LoadMode::nc needs it.
  std::vector<unsigned> read_only = {};
};

/// One load or store instruction that a rule gave a mode.
struct MemoryAccess {
  /// Among the module's global and generic loads and stores, from 1.
  unsigned number = 0;
  /// The name in the code of the kernel or device function that has it.
  std::string function;
  bool is_store = false;
  /// As in ModeRule. Empty and 0 without line information.
  std::string file;
  unsigned line = 0;
  /// The kernel's argument that its address comes from, if that is certain.
  std::optional<unsigned> argument;
  /// Such as "cg".
  std::string mode;
  /// Why it stays as it was; empty if it was changed.
  std::string left_alone;
};

}  // namespace gcache

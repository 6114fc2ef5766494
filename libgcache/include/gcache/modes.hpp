/// Cache modes for a kernel's global loads and stores. They are hints to the hardware: gcache sets
/// one only where the kernel's results stay the same. Later versions add fields at the end.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace gcache {

/// The cache modes of loads and of stores have the same names as in PTX.
enum class LoadMode { unchanged, ca, cg, cs, lu, cv, nc, no_allocate };
enum class StoreMode { unchanged, wb, cg, cs, wt };

/// Sets cache modes on the loads and stores that meet all of its conditions. Where two rules apply,
/// the later one wins.
struct ModeRule {
  LoadMode load = LoadMode::unchanged;
  StoreMode store = StoreMode::unchanged;
  /// The kernel's name, as in the source ("scale", "reduce<float>") or in the compiled code. Empty
  /// means all kernels. The rule also covers the device functions that the kernel calls by name,
  /// without affecting other kernels that call them.
  std::string kernel = {};
  /// The name of a source file, without its directory, and a line in it. An empty name matches any
  /// file, and 0 any line.
  std::string file = {};
  unsigned line = 0;
  /// If set, the rule applies only to accesses through this argument of the kernel, counted from 0.
  std::optional<unsigned> argument = {};
  /// Unless this is 0, the rule applies only to the instruction with this MemoryAccess::number.
  unsigned access = 0;
  /// A promise that nothing writes what these arguments point to while the kernel runs, not even
  /// through another pointer. LoadMode::nc needs it.
  std::vector<unsigned> read_only = {};
};

/// One load or store instruction to which a rule assigned a mode.
struct MemoryAccess {
  /// Its position among the module's global and generic loads and stores, counted from 1.
  unsigned number = 0;
  /// The kernel or device function that contains it, by its name in the compiled code.
  std::string function;
  bool is_store = false;
  /// Its source location, in the same form as in ModeRule. The file is empty and the line is 0 if
  /// there is no line information.
  std::string file;
  unsigned line = 0;
  /// The kernel's argument that its address comes from, if that is certain.
  std::optional<unsigned> argument;
  /// The mode that the rule asked for, such as "cg".
  std::string mode;
  /// The reason why the instruction was left unchanged, or empty if it was changed.
  std::string left_alone;
};

}  // namespace gcache

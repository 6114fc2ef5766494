// Describes the cache directories of frameworks such as Triton and JAX, which gcache carries.
//
// Those frameworks spend their time in their own passes and in autotuning, where there is no
// compiler call to hook. But each keeps its results in a directory, under keys of its own. An item
// is the smallest whole thing that a framework looks up there: a file, or a directory of files.
// gcache stores each item as an entry, whose request is the framework, the item's name, and the
// parts of the environment that the framework's own key may leave out.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.hpp"

namespace gcache::frameworks {

// The parts of the environment that a framework's items depend on, as bits.
enum Part : unsigned { gpu = 1, driver = 2, cpu = 4, libc = 8, python = 16 };

// What a file or directory is to a framework.
enum class Role {
  // A file is an item, and a directory may contain items.
  ordinary,
  // A directory that is one item, with everything in it.
  unit,
  // A lock, a temporary file, or anything else that must not be carried.
  ignored,
  // A file in a unit that is carried, but that also changes when nothing is compiled.
  bookkeeping,
};

struct Framework {
  // The compiler that `gcache list` shows. It is part of the key.
  std::string name;
  // The environment variable that names the directory.
  std::string variable;
  unsigned depends_on = 0;
  // The Python distributions whose builds the items depend on, with `_` in place of `-`.
  std::vector<std::string> packages = {};
  // Classifies a path that is relative to the directory. The empty path is the directory itself.
  Role (*role_of)(std::string_view path) = nullptr;
  // Whether an item that a killed process has left is always recognised as incomplete: it has a
  // temporary name, or it fails the checks of is_whole_file().
  bool survives_kills = false;
  // The variables that switch its caches on. Each is set only if the user has not set it.
  Variables switches = {};
  // Set only if the items contain the directory's path in ways that gcache cannot rewrite. It
  // returns the framework's default directory. gcache then leaves the directory where it is, and
  // its path is part of the environment.
  std::string (*fixed_directory)() = nullptr;
};

// The frameworks that are carried by default.
std::span<const Framework> all_frameworks();
// The descriptors of `--carry DIR` and of `--bytecode`.
const Framework& carried_directory();
const Framework& python_bytecode();

// Returns whether entries with this compiler in their label are items.
bool is_framework(std::string_view name);

}  // namespace gcache::frameworks

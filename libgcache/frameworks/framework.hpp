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

#include "frameworks/layouts.hpp"

namespace gcache::frameworks {

// The parts of the environment that an item can depend on, as bits. `driver` needs `gpu`.
enum Part : unsigned { gpu = 1, driver = 2, cpu = 4, libc = 8, python = 16, directory = 32 };
// What machine code for the host depends on, unless it is known to be built for any CPU.
constexpr unsigned host_parts = cpu | libc | python;

// Another framework's directory that a framework keeps inside its own.
struct Nested {
  const char* path = nullptr;
  const char* framework = nullptr;
  // Whether there is one in each directory under `path`, as for each GPU.
  bool is_parent = false;
};

// A path below the directory that a variable such as HOME names.
struct Base {
  std::string variable;
  std::string path;
};

struct Framework {
  // The compiler that `gcache list` shows. It is part of the key.
  std::string name;
  // The environment variable that names the directory, if there is one.
  std::string variable = {};
  // Where the directory is without that variable. The first of these whose variable is set counts.
  std::vector<Base> usual = {};
  // Classifies a path that is relative to the directory, all of whose parents are ordinary.
  Role (*role_of)(std::string_view path) = nullptr;
  // Returns whether a file has the form of one of the framework's. A directory that the user has
  // chosen may hold other things too, such as models. It is null if `role_of` is exact enough.
  bool (*is_own)(std::string_view path) = nullptr;
  // What all its items depend on. An item's contents can add to that.
  unsigned depends_on = gpu;
  // The Python distributions whose builds the items depend on, with `_` in place of `-`.
  std::vector<std::string> packages = {};
  // What its items depend on in the files of version 0.2, or 0 if that had none.
  unsigned depended_on_in_0_2 = 0;
  std::vector<Nested> nested = {};
  // What the framework appends to the value of the variable.
  std::string suffix = {};
  // Whether its libraries for the host run on every CPU of their architecture.
  bool builds_for_any_cpu = false;
  // Whether its items also hit through the hooks, so that only a warm one has to be carried.
  bool is_also_hooked = false;

  // Returns an empty string if there is none.
  [[nodiscard]] std::string usual_directory() const;
  // A framework has none if all that it keeps comes from compilers that gcache hooks.
  [[nodiscard]] bool has_items() const;
};

std::span<const Framework> all_frameworks();
// Returns null if there is none of that name. The two descriptors below have names too.
const Framework* framework_named(std::string_view name);
// The descriptors of `--carry DIR` and of `--bytecode`.
const Framework& carried_directory();
const Framework& python_bytecode();

// Returns whether entries with this compiler in their label are items.
inline bool is_framework(std::string_view name) { return framework_named(name) != nullptr; }

// A path in a framework's directory, as that framework sees it.
struct ClassifiedPath {
  Role role = Role::ordinary;
  // The start of the path that has the role. For an ordinary path, that is all of it.
  std::string_view name;
};
ClassifiedPath classify(const Framework& framework, std::string_view path);

}  // namespace gcache::frameworks

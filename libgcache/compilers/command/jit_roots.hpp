// Recognises a compile that a framework starts for a module of its own, and finds the roots that
// differ from one container to the next: the framework's directories, the random names of what it
// has generated, and the Python environment.
#pragma once

#include <optional>

#include "compilers/command/roots.hpp"

namespace gcache {

// The name of the root that holds a generated source.
constexpr const char* generated_root = "source";

struct JitBuild {
  Roots roots;
  // False for a source that the user has written or that a package ships.
  bool has_generated_source = false;
};

// Returns std::nullopt for any other compile. The command must have its outputs.
std::optional<JitBuild> find_jit_build(const Command& command);

}  // namespace gcache

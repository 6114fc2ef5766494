// Finds kernels and variables by the names that users know from the source code.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/unit.hpp"

namespace gcache::ptx {

// Maps NVRTC name expressions, such as "reduce<float>", to their mangled names.
using LoweredNames = std::map<std::string, std::string>;

// Demangles a symbol and drops its parameter list, giving a name such as "ns::reduce<float>". A
// symbol that is not mangled is returned unchanged.
std::string plain_name(std::string_view symbol);

// Returns a symbol's name without namespaces and template arguments. It has only ASCII letters,
// digits and underscores.
std::string short_name(std::string_view symbol);

// Like symbol_named, but returns all that match equally well.
std::vector<std::string_view> symbols_named(const std::vector<std::string_view>& symbols,
                                            const std::string& name, const std::string& noun);

// Returns the element of `symbols` that `name` refers to. `name` may be mangled or written as in
// the source, where the parameter list, the template arguments and the namespaces are optional.
//
// If no symbol matches, or several match equally well, it throws a usage error that lists the
// candidates. `noun`, such as "kernel", is what that message calls them.
std::string_view symbol_named(const std::vector<std::string_view>& symbols, const std::string& name,
                              const std::string& noun);

// Returns the kernels that `name` fits best, which may be none or several.
std::vector<const Function*> kernels_named(const Unit& unit, const std::string& name);

// Finds a kernel as symbol_named does, after translating `name` through `lowered`. An empty name
// selects the unit's only kernel, and is a usage error unless there is exactly one.
const Function& kernel_named(const Unit& unit, const std::string& name,
                             const LoweredNames& lowered = {});

}  // namespace gcache::ptx

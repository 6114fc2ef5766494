// Kernels and variables by the names that people know them by.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ptx/unit.hpp"

namespace gcache::ptx {

// From name expressions to names in the code.
using LoweredNames = std::map<std::string, std::string>;

// "ns::reduce<float>" for a mangled name, and any other as it is.
std::string plain_name(std::string_view symbol);

// The one of `symbols` that is called `name`, in the code or in the source. The parameter list,
// the template arguments and the namespaces may be left out. Throws a usage error that lists the
// candidates; `noun` is what they are.
std::string_view symbol_named(const std::vector<std::string_view>& symbols, const std::string& name,
                              const std::string& noun);

// An empty name stands for the only kernel.
const Function& kernel_named(const Unit& unit, const std::string& name,
                             const LoweredNames& lowered = {});

}  // namespace gcache::ptx

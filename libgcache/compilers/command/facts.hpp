// Computes facts: what a command can depend on besides files and environment variables, such as the
// kind of processor, or which program a name resolves to.
#pragma once

#include <optional>
#include <string>

#include "compilers/command/command.hpp"

namespace gcache {

// The program by which nvcc resolves -arch=native.
constexpr std::string_view device_query_program = "__nvcc_device_query";

// Returns the current fingerprint of a fact, which is either a name in format::fact or a search
// that searched_file knows. Returns std::nullopt if the fact is unknown or cannot be computed. For
// format::fact::gpus it runs a program. Fingerprints are stored in entries, so their form must not
// change.
std::optional<std::string> fingerprint_fact(const std::string& name, const Command& command);

}  // namespace gcache

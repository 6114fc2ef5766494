// The cache, as a program under `gcache run` has it. Nothing here throws an Error.
#pragma once

#include <optional>
#include <string>

#include "cache/compilation.hpp"
#include "cache/ledger.hpp"

namespace gcache {

// The outputs of a hit, or of a compile in a worker. Nothing if the program's own compiler has to
// do the work: the cache is off, or the compile failed, or the worker could not run.
std::optional<std::vector<Output>> outputs_through_cache(Compilation& compilation);

// For `status`, `why` and the run's totals.
void record_uncached(const Label& label, const std::string& source, const Uncacheable& cause);

// Of a file that a program names to its compiler. Nothing if that is left to the compiler: the file
// cannot be read, or only once, or it is huge.
std::optional<std::string> regular_files_bytes(const std::string& path);

// Once in the life of a process.
void warn_program(const std::string& message);

}  // namespace gcache

// The process-wide cache that the launcher and the hooks in a program under `gcache run` use. It is
// configured from the environment on first use. A problem with the cache must not fail the program,
// so these functions print a warning instead of throwing. They are thread-safe.
#pragma once

#include <optional>
#include <string>

#include "cache/compilation.hpp"
#include "cache/engine.hpp"

namespace gcache {

// Returns the outputs of `compilation`, from a hit or from a compile in a worker, and adds the
// compile to the run's journal. Returns std::nullopt if the caller has to fall back to the real
// compiler: the cache is off, the compile failed, or the worker could not run.
std::optional<std::vector<Output>> outputs_through_cache(Compilation& compilation);

// Like outputs_through_cache, but reads all outputs into memory, where a compiler library would
// hold them.
std::optional<std::vector<Output>> outputs_in_memory(Compilation& compilation);

// Serves one stage of a compile that is going through the cache. If the cache cannot be asked, the
// stage is run. It throws what Compilation::run does.
Response stage_through_cache(Compilation& stage);

// Returns whether compiles are being cached.
bool is_cache_on();

// Records a compile that bypassed the cache, for `gcache status`, `gcache why` and the run's
// totals.
void record_uncached(const Label& label, const std::string& source, const Uncacheable& cause);

// Returns the contents of a file that a program passes to its compiler by name. Returns
// std::nullopt if the compiler has to read the file itself, because it is unreadable, can be read
// only once (as a pipe can), or is larger than 1 GiB.
std::optional<std::string> read_regular_file(const std::string& path);

// Prints a warning to standard error. Only the first warning of a process is printed.
void warn_program(const std::string& message);
void warn_program(const std::exception& error) noexcept;
// Drops all warnings. The messages of a stage's process would be stored as the compiler's, and its
// compile meets the same trouble and reports it.
void silence_warnings();

}  // namespace gcache

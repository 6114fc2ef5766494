// Turns the trace of a command into the manifest of its entry. Each function throws Uncacheable if
// no manifest could guarantee the same result, and Error if a file can no longer be read.
#pragma once

#include "cache/inode_cache.hpp"
#include "compilers/command/trace.hpp"

namespace gcache {

// Returns the manifest of a Command::Kind::driver. It pins only the paths that the result may
// depend on, so that the entry still hits after other directories have moved.
std::vector<Dependency> driver_dependencies(const Trace& trace, const Command& command,
                                            InodeCache& inodes);

// Returns the manifest of a Command::Kind::filter. `outputs` are the outputs that are to be stored.
// As the key has no file names, it throws Uncacheable if an output may depend on the name of the
// source or of the output file.
std::vector<Dependency> filter_dependencies(const Trace& trace, const Command& command,
                                            const std::vector<Output>& outputs, InodeCache& inodes);

}  // namespace gcache

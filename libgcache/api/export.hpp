#pragma once

#include "api/state.hpp"
#include "jkt/transfer.hpp"

namespace gcache {

// Which of a collection's entries go into a file, and how: without sources, signed. `options` must
// outlive it.
jkt::Selection selection_of(Collection& collection, const WriteOptions& options, Trust& trust);

}  // namespace gcache

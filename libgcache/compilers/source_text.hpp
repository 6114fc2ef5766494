// Decides which entries may go into a file that is to have no source text.
//
// A compiler has many ways to copy its source into an output, and some are compressed where no
// search finds them. So an entry has to be known to be free of it: by its compiler, by each of its
// options, and by the kind of each output. Compiled code counts as free, with the names, strings
// and inline assembly that it is made of.
#pragma once

#include "cache/entry.hpp"

namespace gcache {

// Returns whether `entry` is known to have no source text outside Source::text. For a stage, that
// must also be known of a compile that it was part of, as a stage's own options do not show what is
// in its inputs.
bool is_free_of_source_text(const Entry& entry);

}  // namespace gcache

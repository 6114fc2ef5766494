// Gives a compile of gcc or clang a second chance: it is preprocessed, and then looked up as a
// stage whose key has the preprocessed text in place of the sources and of the preprocessor's
// options.
//
// That text does not decide the result alone, because the compiler reads the sources and not it.
// Debug information has columns, and warnings heed indentation and comments that say "fall
// through". So the key also covers the layout of each source. A source that a message quotes stays
// a dependency.
#pragma once

#include "compilers/command/stage.hpp"

namespace gcache {

// Runs or restores `compile`, which must have Command::preprocessing. Adds its preprocessed text to
// `preprocessed`, unless preprocessing fails. Throws as serve_stage does.
Ending compile_after_preprocessing(StageCommand compile, const TreeLog& outer,
                                   const Launcher& launcher, std::vector<Blob>& preprocessed);

}  // namespace gcache

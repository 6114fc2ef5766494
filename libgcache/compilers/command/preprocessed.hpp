// Gives a compile of gcc or clang a second chance after an edit of comments, or a change of the -D
// and -I options that goes unused. The compile is preprocessed, and then looked up as a stage.
//
// The preprocessed text cannot stand for the sources, as the compiler reads those and not it. The
// text has lost the columns, and a pragma can make the compiler take another branch than `-E` did.
// So preprocessing serves only to find which files the compile reads. The key has all of each file
// but its comments, with every token at its line and column. It has every option but those -I,
// which have done their work, and the -D of macros that no file mentions.
//
// That is exact only where nothing else can heed a comment, a macro or an include directory. So the
// second chance is for what is known to be safe, and all else has direct hits only:
//
// - Every option has Leeway::comments, and none comes from a variable or a file of specs.
// - Every pragma is one of those in preprocessed.cpp.
// - Neither preprocessing nor the compile prints anything. A message quotes its line.
// - The compile reads the same files as preprocessing did, so the assembler has included none.
// - Preprocessing leaves no trace (see TreeSettings::only_reads), as the compile comes after it.
#pragma once

#include "compilers/command/stage.hpp"

namespace gcache {

// What preprocessing has shown.
struct Preprocessed {
  // The text, if it is known to be what the compiler saw.
  std::vector<Blob> texts;
  // What has cost the compile its second chance, or empty.
  std::string obstacle;
};

// Runs or restores `compile`, which must have Command::preprocessing. Throws as serve_stage does.
Ending compile_after_preprocessing(StageCommand compile, const TreeLog& outer,
                                   const Launcher& launcher, Preprocessed& preprocessed);

}  // namespace gcache

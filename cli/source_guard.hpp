#pragma once

#include <string>

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache::cli {

// Throws a usage error if `output` exists and is named like a source file or a key. Leaving one
// argument out of a command line can easily turn a source into the output.
inline void refuse_to_overwrite_source(const std::string& output) {
  if (ends_with_any(lower_case(output),
                    {".cu", ".cuh", ".h", ".hpp", ".c", ".cc", ".cpp", ".pem", ".pub"}) &&
      stamp_of(output)) {
    throw_usage(output +
                " looks like a source or a key and would be overwritten; choose another name");
  }
}

}  // namespace gcache::cli

#pragma once

#include <string>

#include "base/errors.hpp"
#include "base/file.hpp"

namespace gcache::cli {

// A word left out of a command line easily makes a source the output.
inline void refuse_to_overwrite_source(const std::string& output) {
  for (const char* ending : {".cu", ".cuh", ".h", ".hpp", ".c", ".cc", ".cpp", ".pem", ".pub"}) {
    if (output.ends_with(ending) && stamp_of(output)) {
      throw_usage(output +
                  " looks like a source or a key and would be overwritten; choose another name");
    }
  }
}

}  // namespace gcache::cli

#pragma once

#include <string>

#include "base/units.hpp"
#include "json.hpp"
#include "terminal.hpp"

namespace gcache::cli {

inline void report_written(const char* verb, const std::string& file, const Written& written,
                           bool json) {
  if (json) return print_json(file, written);
  print(verb + (" " + entries_text(written.entries)) + " to " +
        (file == "-" ? "standard output" : file) + " (" + format_size(written.bytes) + ")\n");
}

}  // namespace gcache::cli

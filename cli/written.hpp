#pragma once

#include <string>

#include "base/units.hpp"
#include "json.hpp"
#include "remote/address.hpp"
#include "terminal.hpp"

namespace gcache::cli {

inline void warn_about(const std::string& file, const Written& written) {
  if (written.signed_entries > 0 && written.signed_entries < written.entries) {
    print_warning(file + " now has " + entries_text(written.entries - written.signed_entries) +
                  " without a signature, so --trust refuses it; write it with --sign");
  }
  if (!written.may_lose_races) return;
  print_warning(
      "the server of " + remote::without_secrets(file) +
      " shows no conditional writes, so of two merges at one time, one's entries can be lost");
}

inline std::string describe_written(const char* verb, const std::string& file,
                                    const Written& written) {
  return verb + (" " + entries_text(written.entries)) + " to " +
         (file == "-" ? "standard output" : remote::without_secrets(file)) + " (" +
         format_size(written.bytes) + ")\n";
}

inline void report_written(const char* verb, const std::string& file, const Written& written,
                           bool json) {
  warn_about(file, written);
  if (json) return print_json(remote::without_secrets(file), written);
  print(describe_written(verb, file, written));
}

}  // namespace gcache::cli

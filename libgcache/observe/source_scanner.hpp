#pragma once

#include <set>
#include <string>
#include <string_view>

#include "base/blob.hpp"
#include "cache/prefixes.hpp"

namespace gcache {

// Returns the first of __TIME__, __DATE__ and __TIMESTAMP__ that `text` contains, or null. If
// `is_whole_source`, comments do not count.
const char* clock_macro_in(std::string_view text, bool is_whole_source);
// Returns whether preprocessed text has anything that those macros could have expanded to.
bool has_date_or_time(const Blob& preprocessed);

// Searches the text of a compile's sources, headers, arguments and variables for dependencies that
// no libc call reveals, such as __FILE__ or an absolute path. It looks for substrings and
// does not parse.
//
// Call `scan` on every text before using the queries. It is not thread-safe.
class SourceScanner {
 public:
  // `prefixes` must outlive the scanner and stay unchanged. If `checks_file_macro` is false, the
  // caller deals with __FILE__, __BASE_FILE__ and __FILE_NAME__, and uses_file_names ignores them.
  SourceScanner(const Prefixes& prefixes, bool checks_file_macro);

  // Scans one text, or a window of it. A vendor's header counts for neither mentions_path nor
  // uses_file_names. A system header counts only for mentions_path, as it may contain the path of a
  // prefix.
  void scan(std::string_view text, bool from_vendor, bool from_system = false);

  // Returns whether some text contains the path of `prefix`. Such a text still refers to the old
  // directory after the prefix has moved. `prefix` must be an element of the scanner's Prefixes.
  [[nodiscard]] bool mentions_path(const Prefix& prefix) const {
    return mentioned_.contains(&prefix);
  }
  // Returns whether the texts name every directory between `outer` and `inner`, a prefix inside it.
  // Only then can an #include have reached `inner` by way of `outer`.
  [[nodiscard]] bool can_reach(const Prefix& outer, const Prefix& inner) const;
  // Returns whether some text uses __FILE__ or a similar feature. The code can then compute a value
  // from a path, so the output may depend on the path without containing it.
  [[nodiscard]] bool uses_file_names() const { return uses_file_names_; }

 private:
  const Prefixes& prefixes_;
  bool checks_file_macro_;

  std::set<const Prefix*> mentioned_;
  std::set<std::string> unmentioned_components_;
  bool uses_file_names_ = false;
};

}  // namespace gcache

#pragma once

#include <map>
#include <string>
#include <vector>

#include "cache/digest_memo.hpp"
#include "cache/entry.hpp"
#include "cache/roots.hpp"

namespace gcache {

// Where the entry says that its roots and its "compiler" were.
std::map<std::string, std::string> hints_of(const Entry& entry);

// What a recorded compile depended on, found again on this machine. The entry says where to look,
// but a file counts only by its digest: whoever wrote the entry has to have known its bytes.
class Surroundings {
 public:
  // `folders` are tried for each root. One that holds nothing that was read may become a folder in
  // `scratch`. Throws an Error that names a header that is not to be found.
  Surroundings(const Entry& recorded, const std::vector<std::string>& folders,
               std::string toolkit_headers, std::string scratch, DigestMemo& memo);

  [[nodiscard]] std::string path_of(const Place& place);

  // Throws if the new entry depends on more than the old one did, or than the toolkit's headers.
  void vet(const Entry& made, const Roots& roots) const;
  // For a compile that failed.
  [[nodiscard]] bool are_all_known(const std::vector<std::string>& files_read) const;

 private:
  std::string locate(const std::string& root, const std::vector<std::string>& folders,
                     DigestMemo& memo);
  [[nodiscard]] bool is_toolkits(const std::string& path) const;

  std::vector<Input> inputs_;
  std::map<std::string, std::string> hints_;
  std::map<std::string, std::string> roots_{{"", ""}};
  std::string toolkit_headers_;
  std::string scratch_;
};

}  // namespace gcache

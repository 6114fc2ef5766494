#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/temporary_folder.hpp"
#include "cache/compilation.hpp"
#include "compilers/replay/surroundings.hpp"
#include "compilers/toolkit.hpp"

namespace gcache {

// All that the user offers. Nothing in an entry ever names a compiler.
struct ReplayTools {
  ReplayTools(Toolkit own, const std::vector<std::string>& more_compilers,
              const std::vector<std::string>& more_folders);

  Toolkit toolkit;
  // The files of each.
  std::vector<std::vector<std::string>> nvrtcs;
  std::vector<std::vector<std::string>> ptxases;
  std::vector<std::string> folders;
};

// The architecture that a compile for `recorded` is for on the GPU `target`: compute_90 for
// compute_80 and sm_90.
std::string arch_in_place_of(const std::string& recorded, const std::string& target);

// A recorded compile, made again for another architecture. The entry may be anybody's.
// What cannot be done throws an Error that says why.
class Replay {
 public:
  // `recorded` and `memo` must outlive it.
  Replay(const Entry& recorded, const std::string& arch, const ReplayTools& tools,
         DigestMemo& memo);

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const Roots& roots() const { return compilation_->roots(); }
  Entry run();

 private:
  std::unique_ptr<Compilation> compilation_for(const std::string& arch);
  std::unique_ptr<Compilation> programs_call(const std::string& arch);
  std::unique_ptr<Compilation> job_of_ours(const std::string& arch);
  std::unique_ptr<Compilation> ptxas_run(const std::string& arch);
  std::vector<std::string> words_of(std::string_view role);
  [[nodiscard]] std::vector<std::string> with_arch(std::vector<std::string> options,
                                                   const std::string& arch) const;

  const Request& recorded_;
  DigestMemo& memo_;
  // With the libraries, or the program, that made the entry.
  Toolkit compiler_;
  TemporaryFolder scratch_;
  Surroundings surroundings_;
  std::unique_ptr<Compilation> compilation_;
  Request request_;
};

}  // namespace gcache

/// One compile: what to ask for, and what comes back. Later versions add fields at the end.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gcache/modes.hpp"
#include "gcache/reports.hpp"

namespace gcache {

enum class Emit { cubin, ptx, ltoir };

struct CompileJob {
  /// The path of the source. Messages name it, and `#include "..."` looks beside it first.
  /// One that ends in ".ptx" is PTX, and goes to ptxas.
  std::string source;
  /// The source's text, if it is not to be read from that path.
  std::optional<std::string> text;
  /// "sm_90", "sm_90a", "compute_80"; empty or "native" for that of the first GPU.
  std::string arch;
  Emit emit = Emit::cubin;
  /// Searched before the toolkit's and CCCL's folders, which need not be named.
  std::vector<std::string> include_folders;
  /// "NAME" or "NAME=VALUE".
  std::vector<std::string> defines;
  /// Template kernels to instantiate, such as "reduce<float, 256>".
  std::vector<std::string> name_expressions;
  /// Passed to NVRTC as they are.
  std::vector<std::string> options;
  /// Cache modes to set. A cubin then needs the toolkit's ptxas too.
  std::vector<ModeRule> modes = {};
};

struct CompileResult {
  /// False if NVRTC rejected the source or the options; `log` says why.
  bool succeeded = false;
  Outcome outcome = Outcome::uncached;
  /// Why it was no hit.
  std::string reason;
  /// Of the entry; empty if there is none.
  std::string id;
  std::string arch;
  /// The bytes that NVRTC gave. PTX has no terminator but that of c_str().
  std::string code;
  /// NVRTC's errors and warnings; the same on a hit as on a miss.
  std::string log;
  /// What to try after a failure, if gcache knows.
  std::string hint;
  /// From each name expression to the kernel's name in `code`.
  std::map<std::string, std::string> lowered_names;
  /// Every header that the compile read, sorted.
  std::vector<std::string> headers;
  /// What the compiler took, now or when the entry was made.
  double compile_seconds = 0;
  /// Those that CompileJob::modes concern, changed or not.
  std::vector<MemoryAccess> accesses = {};
};

}  // namespace gcache

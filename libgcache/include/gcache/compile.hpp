/// The argument and the result of Cache::compile. Later versions add fields at the end.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gcache/modes.hpp"
#include "gcache/reports.hpp"

namespace gcache {

/// The kind of code that a compile produces.
enum class Emit { cubin, ptx, ltoir };

struct CompileJob {
  /// The path of the source. Messages use this name, and `#include "..."` searches its directory
  /// first. A path that ends in ".ptx", in upper or lower case, is PTX and is compiled by ptxas.
  std::string source;
  /// The source's text, if it is not to be read from that path.
  std::optional<std::string> text;
  /// The target architecture, such as "sm_90", "sm_90a" or "compute_80". Empty or "native" means
  /// that of the first GPU.
  std::string arch;
  Emit emit = Emit::cubin;
  /// Include directories. They are searched before the toolkit's and CCCL's, which need not be
  /// listed.
  std::vector<std::string> include_folders;
  /// Macros to define, each as "NAME" or "NAME=VALUE".
  std::vector<std::string> defines;
  /// Template kernels to instantiate, such as "reduce<float, 256>".
  std::vector<std::string> name_expressions;
  /// Further options, which are passed to NVRTC unchanged.
  std::vector<std::string> options;
  /// The cache modes to set. With any, producing a cubin also needs the toolkit's ptxas.
  std::vector<ModeRule> modes = {};
  /// Code that is larger than this is not held in memory. Read it with CompileResult::stream_code.
  std::uint64_t max_code_bytes = UINT64_MAX;
};

struct CompileResult {
  /// False if NVRTC rejected the source or the options; `log` says why.
  bool succeeded = false;
  Outcome outcome = Outcome::uncached;
  /// The reason why the compile was not a hit.
  std::string reason;
  /// The id of the cache entry, or empty if there is none.
  std::string id;
  std::string arch;
  /// The code, exactly as NVRTC produced it. PTX has no terminating NUL other than that of c_str().
  std::string code;
  /// NVRTC's errors and warnings. They are the same on a hit as on a miss.
  std::string log;
  /// What to try after a failure, if gcache knows.
  std::string hint;
  /// Maps each name expression to the kernel's name in `code`.
  std::map<std::string, std::string> lowered_names;
  /// Every header that the compile read, sorted.
  std::vector<std::string> headers;
  /// The time that the compiler took, either now or when the entry was made.
  double compile_seconds = 0;
  /// The loads and stores that CompileJob::modes apply to, whether or not they were changed.
  std::vector<MemoryAccess> accesses = {};
  /// This is set instead of `code` if the code is larger than CompileJob::max_code_bytes. It passes
  /// the code to the given function piece by piece.
  std::function<void(const std::function<void(std::string_view)>&)> stream_code = {};
  /// False if NVRTC had to run unobserved, for lack of processes, descriptors or memory. `headers`
  /// is then empty.
  bool knows_headers = true;
};

}  // namespace gcache

// Chooses a label for a compile whose source has no stable name, as is common for generated code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcache {

// Guesses whether a file name was generated for one run, as that of a temporary file is. A wrong
// guess costs a miss or a vaguer listing, never a stale hit.
bool seems_generated(std::string_view path);

constexpr const char* nameless_module = "module";

// Returns the name of the first kernel in `text`, which is CUDA C++, PTX or textual NVVM IR.
// Returns nameless_module if it finds none. It does not parse the text, so the name is only a
// guess.
std::string first_kernel_in(std::string_view text);

// Returns the last architecture that `options` name, such as sm_90 or compute_80, or "default" if
// they name none.
std::string arch_among(const std::vector<std::string>& options);

}  // namespace gcache

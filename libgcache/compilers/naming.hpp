// What to call a compile whose source has no lasting name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gcache {

// Whether a file's name seems made up for one run. A wrong guess costs a miss or a vaguer listing,
// never a stale hit.
bool seems_generated(std::string_view path);

constexpr const char* nameless_module = "module";

// Of the first kernel in CUDA C++, PTX or NVVM IR as text; nameless_module if there is none.
std::string first_kernel_in(std::string_view text);

// The last value among `options` such as sm_90 or compute_80; "default" if there is none.
std::string arch_among(const std::vector<std::string>& options);

}  // namespace gcache

// Finds the comments in C, C++ and CUDA source text.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace gcache {

// Returns `text` with each comment overwritten by spaces, so that all else keeps its line and
// column. A comment stays if `keeps` is set and returns true for it. In doubt, text is not taken
// for a comment.
std::string without_comments(std::string_view text,
                             const std::function<bool(std::string_view)>& keeps = {});

}  // namespace gcache

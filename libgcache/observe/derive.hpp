#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "cache/digest_memo.hpp"
#include "cache/input.hpp"
#include "cache/roots.hpp"
#include "observe/observation.hpp"

namespace gcache {

// What an adapter knows of the ways in which its compiler's results depend on the machine.
struct Leaks {
  // Whether the outputs or the log hold this path.
  std::function<bool(std::string_view)> shows;
  // They depend on the paths of the sources and the working folder in ways that `shows` misses.
  bool all_paths = false;
  // They depend on the names of inputs in memory in such ways.
  bool names = false;
  // They hold the dates of the files.
  bool dates = false;
  // It reaches a path outside the roots only by being told of it, and never from one of them.
  bool follows_only_given_paths = false;
  // `shows` also knows of every path that __FILE__ stood for.
  bool shows_file_macro = false;
};

bool is_vendors(const Roots& roots, std::string_view path);
// A string constant, as PTX writes it.
std::string as_byte_list(std::string_view text);

// Turns what a compile was seen to do, less its noise, into the inputs of its entry.
// Throws Uncacheable if that list would not be the whole truth.
std::vector<Input> derive_inputs(const std::vector<Observation>& observations,
                                 const Request& request, const Roots& roots, const Leaks& leaks,
                                 DigestMemo& memo);

}  // namespace gcache

// Recognises a compiler by the name of its program. The preloaded library uses this too, so it
// needs no library and does not allocate.
#pragma once

#include <algorithm>
#include <string_view>

namespace gcache {

// `names` is a list with spaces in between. A name that ends in `*` matches each file name with
// that start. Any other may have a target before it and a version after it, as g++ has in
// x86_64-linux-gnu-g++-12.
constexpr bool has_program_name(std::string_view path, std::string_view names) {
  path.remove_prefix(path.rfind('/') + 1);
  std::string_view bare = path;
  bare.remove_suffix(bare.size() - (bare.find_last_not_of("-.0123456789") + 1));
  bare.remove_prefix(bare.rfind('-') + 1);
  while (!names.empty()) {
    const std::size_t size = std::min(names.find(' '), names.size());
    const bool is_start = names[size - 1] == '*';
    const std::string_view name(names.data(), is_start ? size - 1 : size);
    if (is_start ? path.starts_with(name) : bare == name) return true;
    names.remove_prefix(std::min(size + 1, names.size()));
  }
  return false;
}

}  // namespace gcache

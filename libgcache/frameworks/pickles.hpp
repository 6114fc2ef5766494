// Changes the strings in Python's pickles, and in PyTorch's containers of them, without running
// anything.
//
// A cached graph of Inductor holds the path of each kernel's source. Beside that path it looks for
// the kernel's autotuning result, and writes one if there is none. So a graph that is restored to
// another directory has to get that directory's path.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace gcache::frameworks {

using StringChange = std::function<std::string(std::string_view)>;

// Returns whether a file that starts with these bytes may be a pickle or a container.
bool may_be_pickled(std::string_view start);

// Returns the bytes with `change` applied to every string, also in the pickles and containers that
// they hold as bytes. Returns std::nullopt if they are neither. They may come from anybody.
std::optional<std::string> with_strings_changed(std::string_view bytes, const StringChange& change);

}  // namespace gcache::frameworks

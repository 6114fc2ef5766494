#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "observe/hooks.hpp"

namespace gcache {

struct Observation : AccessRecord {
  std::string name;

  [[nodiscard]] bool read_a_file() const {
    return access == Access::read && error == 0 && stamp.is_file();
  }
};

// A log that ends within a record ends in an escape.
void for_each_record(std::string_view log, const std::function<void(Observation)>& visit);
// In the order of their first occurrence, without repeats that saw the same.
std::vector<Observation> without_repeats(std::vector<Observation> observations);
// Both of those.
std::vector<Observation> read_observations(std::string_view log);

// The files whose bytes mattered, each once, sorted. That includes the other names of a file: under
// `#pragma once` a compiler looks at those, sees that it has been there, and does not open them.
std::vector<std::string> files_read(const std::vector<Observation>& observations);

}  // namespace gcache

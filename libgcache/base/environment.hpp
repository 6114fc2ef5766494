#pragma once

#include <cstdlib>
#include <optional>
#include <string>

namespace gcache {

// An environment variable that configures gcache; an empty one counts as unset.
inline std::optional<std::string> setting(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace gcache

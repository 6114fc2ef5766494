// The functions of zlib that the frameworks' files need. The library is loaded by name, as only
// their users need it, and their Python has it. Both throw Error if it is missing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gcache::frameworks {

// Returns std::nullopt unless `bytes` is a whole stream.
std::optional<std::string> inflated(std::string_view bytes);
std::uint32_t crc32_of(std::string_view bytes);

}  // namespace gcache::frameworks

#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace gcache {

inline constexpr std::uint64_t mebibyte = 1 << 20;

// "500M", "1.5G", "4096". Units are powers of 1024. `what` names the setting in the usage error.
std::uint64_t parse_size(std::string_view text, const std::string& what);
// "45s", "90m", "12h", "30d", "2w".
std::chrono::seconds parse_age(std::string_view text, const std::string& what);
// "2", "0.5s". From a millisecond to an hour.
std::chrono::milliseconds parse_seconds(std::string_view text, const std::string& what);
// "5", "2.5%". Returns a share.
double parse_percent(std::string_view text, const std::string& what);

std::string format_fixed(double value, int decimals);
std::string format_size(std::uint64_t bytes);
std::string format_seconds(double seconds);

}  // namespace gcache

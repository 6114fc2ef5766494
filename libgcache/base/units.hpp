// Parses and formats quantities as users write them. For bad text, each parser throws a usage Error
// in which `what` names the setting.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace gcache {

inline constexpr std::uint64_t mebibyte = 1 << 20;

// Parses a size in bytes, such as "500M", "1.5G", "10Gi" or "4096". All units are powers of 1024.
std::uint64_t parse_size(std::string_view text, const std::string& what);
// Parses an age, such as "45s", "90m", "12h", "30d" or "2w". The unit is required.
std::chrono::seconds parse_age(std::string_view text, const std::string& what);
// Parses a duration from a millisecond to an hour, such as "2", "0.5s", "500ms" or "1m". A bare
// number means seconds.
std::chrono::milliseconds parse_seconds(std::string_view text, const std::string& what);
// Parses a percentage, such as "5" or "2.5%", and returns it as a fraction: 0.05 for "5".
double parse_percent(std::string_view text, const std::string& what);

std::string format_fixed(double value, int decimals);
// These two choose a unit that suits the value, as in "1.5 MiB" or "250 ms".
std::string format_size(std::uint64_t bytes);
std::string format_seconds(double seconds);

}  // namespace gcache

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcache {

std::string to_hex(std::string_view bytes);
// Lower-case digits only, as to_hex writes them.
std::optional<std::string> from_hex(std::string_view hex);
std::optional<std::uint64_t> parse_number(std::string_view digits);

std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// Valid for as long as `texts` is.
std::vector<const char*> c_strings(const std::vector<std::string>& texts);
// The reverse. Nothing if one is null.
std::optional<std::vector<std::string>> texts_at(const char* const* texts, int count);
bool contains(std::string_view text, std::string_view part);

using Choices = std::initializer_list<std::string_view>;
bool is_any_of(std::string_view text, Choices choices);
bool starts_with_any(std::string_view text, Choices starts);
bool ends_with_any(std::string_view text, Choices endings);

// Its letters, digits and underscores up to the first other character.
std::string_view identifier_at_start_of(std::string_view text);

// Spells control characters as \xNN, so that a name from someone else's file stays text on a
// terminal and in a line-based log.
std::string printable(std::string_view text);

// One word for a POSIX shell, in single quotes.
std::string shell_quoted(std::string_view text);

// "1 entry", "2 entries".
std::string counted(std::uint64_t count, const char* one, const char* many);

std::string_view base_name(std::string_view path);
// Up to and including the last slash; empty for a plain name.
std::string_view folder_of(std::string_view path);
// The base name without its last extension.
std::string_view stem_of(std::string_view path);

}  // namespace gcache

// Recognises what looks like a password, a key or a token, so that it stays on this machine.
//
// An entry that holds one, or its digest, is private: it serves hits from the store, but goes into
// no .jkt file and to no remote. That is decided from the entry's contents, so it holds for the
// entries of every version. gcache-remote(7) has the rules for users.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "cache/entry.hpp"

namespace gcache {

// An attachment of this name makes an entry private. So does an argument with this role, which also
// keeps the remote from being asked for the key.
constexpr std::string_view private_mark = "private";

// A shorter value is part of many texts by chance.
constexpr std::size_t shortest_searched_secret = 8;

// Returns the secret-looking values among command-line arguments, without their quotes. An argument
// may hold several options, as that of -Xcompiler does.
std::vector<std::string> secret_values(const std::vector<std::string>& args);

// Returns the secret-looking values in one variable of an environment, given as NAME=VALUE.
std::vector<std::string> secrets_in_variable(const std::string& assignment);

// Returns the secret-looking values in a program's command line, each with the option that it
// belongs to. An option may have several, as words of their own, also inside a script for a shell.
std::vector<std::pair<std::string, std::string>> secrets_in_command(
    const std::vector<std::string>& command);

// Returns an argument up to its first secret-looking value, with "***" for the rest.
std::string argument_without_secrets(std::string_view arg);
// Returns a message with "***" for each secret-looking value.
std::string message_without_secrets(std::string_view message);

// These return what makes the request or the entry private, in words that do not give the secret
// away, or std::nullopt if nothing does. An entry needs only its head. Throws Corruption.
std::optional<std::string> secret_in(const Request& request);
std::optional<std::string> secret_in(const Entry& entry);

// Marks a new entry as private if it depends on an environment variable that has a harmless name
// and a secret-looking value. The entry has only the value's digest, so nothing can tell later.
// Does the same if its sources or outputs hold the secret-looking value of any variable.
void mark_if_variables_are_secret(Entry& entry);

}  // namespace gcache

#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <vector>

#include "base/file.hpp"

namespace gcache {

// The descriptors on which a helper finds its socket and its side channel.
constexpr int helper_socket = 0;
constexpr int helper_side_channel = 3;

// To the environment of a program. An empty value removes the variable.
using Changes = std::map<std::string, std::string>;

struct HelperRun {
  pid_t process = 0;
  std::string reply;    // what it wrote to its socket
  std::string printed;  // what it wrote to standard output and error
  std::string ending;   // "exited with status 1", "was ended by signal 9 (Killed)"
};

// Starts `program`, sends it `message` and waits for its end.
// Needs no disk.
HelperRun run_helper(const std::string& program, std::string_view message, const File& side_channel,
                     const Changes& changes);

// Runs `program` with `files` as its descriptors from 0 on.
// Returns whether it is known to have exited with 0.
bool run_program(const std::string& program, const std::vector<std::string>& words,
                 const std::vector<const File*>& files, const Changes& changes);

// The path of a program installed with gcache, wherever that tree has been moved.
std::string find_helper(const std::string& name);

// The first path that `fits`, of `name` in each of the folders that `variable` lists.
std::optional<std::string> find_in_list(const char* variable, const std::string& name,
                                        const std::function<bool(const std::string&)>& fits);
// Where `name` is on PATH.
std::optional<std::string> find_on_path(const std::string& name);

// A name for the running kernel. Device and inode numbers mean something only beside it.
std::optional<std::string> boot_id();

}  // namespace gcache

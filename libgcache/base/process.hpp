// Finds and runs other programs. A helper is a program or library that is installed with gcache.
#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/blob.hpp"
#include "base/file.hpp"
#include "base/non_copyable.hpp"

namespace gcache {

// The descriptors on which a helper finds its socket and its side channel.
constexpr int helper_socket = 0;
constexpr int helper_side_channel = 3;

// Changes to the environment that a program inherits. An empty value removes the variable.
using Variables = std::map<std::string, std::string>;

// A program's arguments and environment, as the null-terminated arrays that exec takes.
class ExecArrays : NonCopyable {
 public:
  // `args` starts with the program's name.
  ExecArrays(std::vector<std::string> args, const Variables& changes);

  // exec does not write to the strings, although its parameters would allow that.
  [[nodiscard]] char* const* args() const { return const_cast<char* const*>(arg_pointers_.data()); }
  [[nodiscard]] char* const* variables() const {
    return const_cast<char* const*>(variable_pointers_.data());
  }

 private:
  std::vector<std::string> args_;
  std::vector<std::string> variables_;
  std::vector<const char*> arg_pointers_;
  std::vector<const char*> variable_pointers_;
};

// What a helper produced, and how it ended.
struct HelperRun {
  pid_t process = 0;
  Blob reply;           // what it wrote to its socket
  std::string printed;  // what it wrote to standard output and error
  std::string ending;   // "exited with status 1", "was ended by signal 9 (Killed)"
};

// Starts `program`, sends `message` to its socket, collects its reply and waits for it to exit. The
// helper gets `side_channel` as the descriptor helper_side_channel. No disk is needed, though a
// large reply goes to a temporary file if possible.
//
// Throws Error if the helper cannot be started. A helper that fails or crashes is not an error
// here: the caller has to check the reply.
HelperRun run_helper(const std::string& program, std::string_view message, const File& side_channel,
                     const Variables& changes);

// Runs `program` with `files[i]` as its descriptor i, and waits for it. PATH is not searched, and
// `args` does not include the program's name. Returns true only if the program is known to have
// exited with status 0. Throws Error if it cannot be started.
bool run_program(const std::string& program, const std::vector<std::string>& args,
                 const std::vector<const File*>& files, const Variables& changes);

// Returns the path of the helper `name`, relative to the running gcache code, so that an
// installation can be moved. Does not check that the helper exists.
std::string find_helper(const std::string& name);

// Returns the path of `name` in each directory of a colon-separated list such as PATH. An empty
// item stands for the working directory.
std::vector<std::string> paths_on(std::string_view directories, const std::string& name);
// Looks for `name` in each directory that the environment variable lists. Returns the first path
// for which `fits` is true, or std::nullopt.
std::optional<std::string> find_in_list(const char* variable, const std::string& name,
                                        const std::function<bool(const std::string&)>& fits);
// Returns the first executable called `name` on PATH, or std::nullopt.
std::optional<std::string> find_on_path(const std::string& name);

// Returns the id of this boot of the kernel, or std::nullopt if /proc does not give it. Device and
// inode numbers can be compared only under the same boot id.
std::optional<std::string> boot_id();

}  // namespace gcache

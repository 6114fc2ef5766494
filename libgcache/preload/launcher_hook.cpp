// Re-executes nvcc as `gcache nvcc` before its main function runs, and does the same for every
// other program in compilers.def. Doing this inside the compiler's process covers every way of
// starting it, with no need to hook exec or posix_spawn.
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/word.hpp"
#include "compilers/program_names.hpp"
#include "observe/hooks.hpp"
#include "preload/loader.hpp"
#include "session/variables.hpp"

namespace gcache {
namespace {

bool is_compiler(const char* path) {
#define PROGRAM(name, replayer, files) \
  if (has_program_name(path, files)) return true;
#define LIBRARY(name, replayer)
#include "compilers/compilers.def"
  return false;
}

// Programs also run a host compiler to ask it questions and to link, which is not worth counting.
// Inductor compiles and links a library in one command, after it has precompiled a header.
bool may_compile(int count, char** args) {
  const auto has = [&](std::string_view word) {
    return std::find(args, args + count, word) != args + count;
  };
  const auto is_source = [](std::string_view arg) { return arg.ends_with(".cpp"); };
  return has_program_name(args[0], "nvcc* ptxas*") || has("-c") || has("-S") ||
         (has("c++-header") && !has("-E")) ||
         (has("-shared") && std::any_of(args, args + count, is_source));
}

__attribute__((constructor)) void hand_over_compiler(int count, char** args) {
  constexpr int max_args = 4000;
  if (count < 1 || count > max_args || !is_compiler(args[0]) || !may_compile(count, args) ||
      getenv(real_compiler_variable) != nullptr || getenv(observe_variable) != nullptr)
    return;
  PathBuffer real{};
  if (readlink("/proc/self/exe", real.data(), real.size() - 1) < 0 || !is_compiler(real.data()))
    return;
  // Keep the path that nvcc was started by. It finds its headers relative to that path, which
  // therefore shows in its output.
  char* started_as = from_word<char*>(getauxval(AT_EXECFN));
  const bool is_path = std::strchr(started_as, '/') != nullptr && is_compiler(started_as);
  PathBuffer command = beside_this_library(GCACHE_BIN_FROM_HELPERS "/gcache");
  std::array<char*, max_args + 2> launcher{command.data(), is_path ? started_as : real.data()};
  std::copy(args + 1, args + count, launcher.begin() + 2);
  execv(command.data(), launcher.data());
}

}  // namespace
}  // namespace gcache

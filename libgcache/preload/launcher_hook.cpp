// Turns ptxas into `gcache ptxas`, and nvcc into `gcache nvcc`. Done inside the compiler, this
// covers every way of starting it, and leaves exec and spawn unhooked.
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "observe/hooks.hpp"
#include "preload/guest.hpp"
#include "preload/loader.hpp"

namespace gcache {
namespace {

bool is_compiler(const char* path) { return is_called(path, "ptxas") || is_called(path, "nvcc"); }

__attribute__((constructor)) void hand_over_compiler(int count, char** words) {
  constexpr int max_words = 4000;
  if (count < 1 || count > max_words || !is_compiler(words[0]) ||
      getenv(real_compiler_variable) != nullptr || getenv(observe_variable) != nullptr)
    return;
  PathBuffer real{};
  if (readlink("/proc/self/exe", real.data(), real.size() - 1) < 0 || !is_compiler(real.data()))
    return;
  // nvcc finds its headers by the path that it was started by, and that shows in what it writes.
  char* started_as = from_word<char*>(getauxval(AT_EXECFN));
  const bool is_path = std::strchr(started_as, '/') != nullptr && is_compiler(started_as);
  PathBuffer command = beside_this_library(GCACHE_BIN_FROM_HELPERS "/gcache");
  std::array<char*, max_words + 2> launcher{command.data(), is_path ? started_as : real.data()};
  std::copy(words + 1, words + count, launcher.begin() + 2);
  execv(command.data(), launcher.data());
}

}  // namespace
}  // namespace gcache

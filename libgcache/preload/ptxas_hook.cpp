// Turns ptxas into `gcache ptxas`. Done inside ptxas, this covers every way of starting it, and
// leaves exec and spawn unhooked.
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "preload/guest.hpp"
#include "preload/loader.hpp"

namespace gcache {
namespace {

__attribute__((constructor)) void hand_over_ptxas(int count, char** words) {
  constexpr int max_words = 1000;
  if (count < 1 || count > max_words || !is_called(words[0], "ptxas") ||
      getenv(real_ptxas_variable) != nullptr)
    return;
  PathBuffer real{};
  if (readlink("/proc/self/exe", real.data(), real.size() - 1) < 0 ||
      !is_called(real.data(), "ptxas"))
    return;
  PathBuffer command = beside_this_library(GCACHE_BIN_FROM_HELPERS "/gcache");
  std::array<char*, max_words + 2> launcher{command.data(), real.data()};
  std::copy(words + 1, words + count, launcher.begin() + 2);
  execv(command.data(), launcher.data());
}

}  // namespace
}  // namespace gcache

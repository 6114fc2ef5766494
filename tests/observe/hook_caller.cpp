// Calls each libc function that has a hook, on a path named after it in the folder that it is sent.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <string>

#include "base/process.hpp"
#include "observe/hooks.hpp"

namespace {

// By name, as an old or fortified program would bind it.
template <class... Arguments>
void call(const std::string& symbol, Arguments... arguments) {
  void* function = dlsym(RTLD_DEFAULT, symbol.c_str());
  if (function == nullptr) std::exit(1);
  reinterpret_cast<long (*)(Arguments...)>(function)(arguments...);
}

void call_all(int at) {
  std::array<char, PATH_MAX> room{};
  void* out = room.data();
  const auto path = [](const std::string& name, auto... rest) {
    call(name, name.c_str(), rest...);
  };
  const auto path_at = [&](const std::string& name, auto... rest) {
    call(name, at, name.c_str(), rest...);
  };
  for (const std::string bits : {"", "64"}) {
    path("open" + bits, O_RDONLY);
    path("__open" + bits + "_2", O_RDONLY);
    path_at("openat" + bits, O_RDONLY);
    path_at("__openat" + bits + "_2", O_RDONLY);
    path("fopen" + bits, "r");
    path("freopen" + bits, "r", std::tmpfile());
    path("creat" + bits, 0600);
    path("stat" + bits, out);
    path("lstat" + bits, out);
    path_at("fstatat" + bits, out, 0);
    for (const std::string& name : {"__xstat" + bits, "__lxstat" + bits}) {
      call(name, 1, name.c_str(), out);
    }
    call("__fxstatat" + bits, 1, at, ("__fxstatat" + bits).c_str(), out, 0);
  }
  path_at("statx", 0, 0, out);
  for (const char* name : {"access", "eaccess", "euidaccess"}) path(name, F_OK);
  path_at("faccessat", F_OK, 0);
  path("readlink", out, room.size());
  path_at("readlinkat", out, room.size());
  path("__readlink_chk", out, room.size(), room.size());
  path("realpath", out);
  path("__realpath_chk", out, room.size());
  for (const char* name : {"canonicalize_file_name", "opendir", "getenv", "secure_getenv", "rmdir",
                           "remove", "unlink", "chdir"}) {
    path(name);
  }
  path("mkdir", 0700);
  path_at("mkdirat", 0700);
  path_at("unlinkat", 0);
  call("rename", "nothing", "rename");
  call("system", "true");
}

}  // namespace

int main() {
  std::array<char, PATH_MAX> directory{};
  if (read(gcache::helper_socket, directory.data(), directory.size() - 1) <= 0) return 1;
  if (chdir(directory.data()) != 0) return 1;
  const int at = open(".", O_PATH);
  call("open", "before", O_RDONLY);
  gcache_observe_begin(gcache::helper_side_channel, false);
  call_all(at);
  errno = 0;
  if (access("errno/x", F_OK) == 0 || errno != ENOENT) return 1;
  const bool complete = gcache_observe_end();
  call("open", "after", O_RDONLY);
  return complete ? 0 : 1;
}

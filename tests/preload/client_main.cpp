// client HOW LIBRARY WORDS...: reaches NVRTC in one way, and calls use_nvrtc.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <string_view>
#include <thread>
#include <vector>

#include "client.hpp"

int main(int /*count*/, char** words) {
  const std::string_view how = words[1];
  char** rest = words + 3;
  if (how == "look") {
    // What follows this program must be the library that it was linked with, or nothing.
    const bool found = dlsym(RTLD_DEFAULT, "nvrtcCompileProgram") != nullptr;
    const bool has_error = dlerror() != nullptr;
    const bool next_is_global = dlsym(RTLD_NEXT, words[2]) == dlsym(RTLD_DEFAULT, words[2]);
    return std::printf("%d %d %d\n", found, has_error, next_is_global) < 0;
  }
  void* library = dlopen(words[2], RTLD_NOW | (how == "global" ? RTLD_GLOBAL : RTLD_LOCAL));
  if (library == nullptr) return 2;
  if (how == "global") return use_nvrtc(RTLD_DEFAULT, rest);
  if (how == "plugin")
    return reinterpret_cast<decltype(&use_nvrtc)>(dlsym(library, "use_nvrtc"))(RTLD_DEFAULT, rest);
  if (how == "threads") {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) thread = std::jthread(use_nvrtc, library, rest);
    return 0;
  }
  if (how == "fork") {
    use_nvrtc(library, rest);
    if (fork() != 0) wait(nullptr);
  }
  return use_nvrtc(library, rest);
}

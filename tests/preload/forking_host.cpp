// forking_host fork|_Fork|slow-fork COUNT: compiles COUNT kernels, each twice, while another thread
// forks.
//
// The children live until the compiles are over, so a lock or a socket that one of them kept would
// show as a warning or a hang. After `fork`, each also prints the descriptors of gcache's that it
// has, and some compile a kernel of their own. With slow-fork, the first fork begins before the
// first compile, and a handler delays it until that compile is under way.
#include <nvrtc.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

#ifdef USE_LIBRARY
#include <gcache/gcache.hpp>
#endif

namespace {

bool compile(int number) {
  const std::string text = "__global__ void k(int* out) { *out = " + std::to_string(number) + "; }";
#ifdef USE_LIBRARY
  gcache::Settings settings = gcache::Settings::from_environment();
  settings.on_warning = [](const std::string& message) { std::fputs(message.c_str(), stderr); };
  gcache::CompileJob job;
  job.source = "k.cu";
  job.text = text;
  job.arch = "sm_90";
  return gcache::Cache(settings).compile(job).succeeded;
#else
  nvrtcProgram program = nullptr;
  std::size_t size = 0;
  return nvrtcCreateProgram(&program, text.c_str(), "k.cu", 0, nullptr, nullptr) == 0 &&
         nvrtcCompileProgram(program, 0, nullptr) == 0 && nvrtcGetPTXSize(program, &size) == 0 &&
         size > 1 && nvrtcDestroyProgram(&program) == 0;
#endif
}

void print_descriptors_from(int first) {
  for (int descriptor = first; descriptor < 64; ++descriptor) {
    std::array<char, 500> target{};
    const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
    if (readlink(link.c_str(), target.data(), target.size() - 1) > 0)
      dprintf(STDOUT_FILENO, "a child has %s\n", target.data());
  }
}

std::atomic<bool> has_begun_to_fork = false;

void delay_first_fork() {
  if (!has_begun_to_fork.exchange(true)) usleep(60'000);
}

}  // namespace

int main(int /*count*/, char** words) {
  const bool runs_handlers = words[1] != std::string("_Fork");
  const bool is_slow = words[1] == std::string("slow-fork");
  if (is_slow) pthread_atfork(delay_first_fork, nullptr, nullptr);
  const int kernels = std::atoi(words[2]);
  std::array<int, 2> end{};
  if (pipe(end.data()) != 0) return 2;
  std::atomic<bool> is_over = false;
  std::thread forker([&] {
    constexpr int most_alive = 300;
    for (int children = 0; !is_over; ++children) {
      const bool stays = children < most_alive;
      const pid_t child = runs_handlers ? fork() : _Fork();
      if (child == 0) {
        if (runs_handlers) print_descriptors_from(end[1] + 1);
        close(end[1]);
        char nothing = 0;
        const bool is_well = !stays || read(end[0], &nothing, 1) == 0;
        _exit(is_well && (!runs_handlers || !stays || children % 10 != 0 || compile(0)) ? 0 : 1);
      }
      if (!stays) waitpid(child, nullptr, 0);
      // The first moments matter most, as the cache is loaded then.
      if (stays && children > 30) usleep(2000);
    }
  });
  while (is_slow && !has_begun_to_fork) usleep(100);
  bool is_well = true;
  for (int number = 0; number < 2 * kernels; ++number) is_well = compile(number / 2) && is_well;
  is_over = true;
  forker.join();
  close(end[1]);
  for (int status = 0; wait(&status) > 0;) is_well = is_well && status == 0;
  return is_well ? 0 : 1;
}

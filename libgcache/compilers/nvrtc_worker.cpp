// The process in which NVRTC runs one compile, linked against the hooks. It keeps NVRTC's crashes,
// memory and load time out of the program that asked.
#include <dlfcn.h>
#include <nvrtc.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "base/file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc_protocol.hpp"
#include "observe/hooks.hpp"

namespace gcache {
namespace {

std::string& blind_spot() {
  static std::string words;
  return words;
}

// A profiler that follows child processes runs code of its own before main, and ends the process if
// that cannot load the driver.
bool main_has_begun = false;

void* real_dlopen(const char* name, int flags) {
  static const auto real = reinterpret_cast<decltype(&dlopen)>(dlsym(RTLD_NEXT, "dlopen"));
  return real(name, flags);
}

class Nvrtc {
 public:
  explicit Nvrtc(const std::vector<std::string>& libraries) {
    // The built-ins first: NVRTC asks for them by name alone, and then gets these.
    for (auto path = libraries.rbegin(); path != libraries.rend(); ++path) {
      library_ = real_dlopen(path->c_str(), RTLD_LAZY | RTLD_LOCAL);
      if (library_ == nullptr) throw Error(std::string("cannot load NVRTC: ") + dlerror());
    }
  }

  template <class Function>
  Function* find(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw Error(std::string("this NVRTC lacks ") + name);
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* library_ = nullptr;
};

#define NVRTC(function) nvrtc.find<decltype(function)>(#function)

std::string fetch(nvrtcProgram program, decltype(&nvrtcGetPTXSize) get_size,
                  decltype(&nvrtcGetPTX) get) {
  std::size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS || size == 0) return {};
  std::string bytes(size, '\0');
  if (get(program, bytes.data()) != NVRTC_SUCCESS) throw Error("NVRTC withheld a result");
  return bytes;
}

std::string without_terminator(std::string text) {
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

std::vector<std::string> supported_archs(const Nvrtc& nvrtc) {
  int count = 0;
  NVRTC(nvrtcGetNumSupportedArchs)(&count);
  std::vector<int> numbers(static_cast<std::size_t>(count));
  NVRTC(nvrtcGetSupportedArchs)(numbers.data());
  std::vector<std::string> archs;
  archs.reserve(numbers.size());
  for (const int number : numbers) archs.push_back("sm_" + std::to_string(number));
  return archs;
}

std::vector<std::string> ask_getters(const Nvrtc& nvrtc, nvrtcProgram program) {
  std::vector<std::string> answers;
  for (const auto& [getter, role] : nvrtc_getters) {
    const std::string name = "nvrtcGet" + std::string(getter);
    std::size_t size = 0;
    if (nvrtc.find<decltype(nvrtcGetPTXSize)>((name + "Size").c_str())(program, &size) !=
        NVRTC_SUCCESS)
      continue;
    std::string bytes(size, '\0');
    if (nvrtc.find<decltype(nvrtcGetPTX)>(name.c_str())(program, bytes.data()) != NVRTC_SUCCESS)
      continue;
    answers.emplace_back(role);
    answers.push_back(std::move(bytes));
  }
  return answers;
}

NvrtcReply compile(const NvrtcOrder& order) {
  const Nvrtc nvrtc(order.libraries);
  NvrtcReply reply;
  const auto holds = [&](nvrtcResult result) {
    if (result != NVRTC_SUCCESS && reply.failure.empty()) {
      reply.failure = NVRTC(nvrtcGetErrorString)(result);
    }
    return reply.failure.empty();
  };
  const std::vector<const char*> options = c_strings(order.options);

  gcache_observe_begin(helper_side_channel, !order.emit.empty());
  nvrtcProgram program = nullptr;
  if (!holds(NVRTC(nvrtcCreateProgram)(&program, order.text.c_str(), order.name.c_str(),
                                       static_cast<int>(order.header_names.size()),
                                       c_strings(order.header_texts).data(),
                                       c_strings(order.header_names).data()))) {
    return reply;
  }
  for (const std::string& expression : order.name_expressions) {
    if (!holds(NVRTC(nvrtcAddNameExpression)(program, expression.c_str()))) return reply;
  }
  holds(NVRTC(nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data()));
  if (!gcache_observe_end()) blind_spot() = "the log of its file calls could not be written";
  reply.blind_spot = blind_spot();

  reply.log = fetch(program, NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog));
  std::erase(reply.log, '\0');  // ptxas's part brings a terminator of its own
  if (!reply.failure.empty()) {
    reply.supported_archs = supported_archs(nvrtc);
    return reply;
  }
  reply.ptx = without_terminator(fetch(program, NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX)));
  if (order.emit.empty()) {
    reply.answers = ask_getters(nvrtc, program);
  } else if (order.emit == "cubin") {
    reply.code = fetch(program, NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN));
  } else if (order.emit == "ltoir") {
    reply.code = fetch(program, NVRTC(nvrtcGetLTOIRSize), NVRTC(nvrtcGetLTOIR));
  } else {
    reply.code = reply.ptx;
  }
  for (const std::string& expression : order.name_expressions) {
    const char* lowered = nullptr;
    if (!holds(NVRTC(nvrtcGetLoweredName)(program, expression.c_str(), &lowered))) break;
    reply.lowered_names.emplace_back(lowered);
  }
  return reply;
}

}  // namespace

// NVRTC loads the driver only to use its cache, which skips ptxas and so hides its inputs.
// Any other library that it loads is a part of the compiler that the key does not cover.
__attribute__((visibility("default"))) void* guarded_dlopen(const char* name,
                                                            int flags) __asm__("dlopen");
void* guarded_dlopen(const char* name, int flags) {
  if (!main_has_begun) return real_dlopen(name, flags);
  if (name != nullptr && std::string_view(name).starts_with("libcuda.so")) return nullptr;
  if (void* loaded = real_dlopen(name, flags | RTLD_NOLOAD)) return loaded;
  void* library = real_dlopen(name, flags);
  if (library != nullptr && name != nullptr) blind_spot() = std::string("NVRTC loaded ") + name;
  return library;
}

}  // namespace gcache

int main() {
  using namespace gcache;
  main_has_begun = true;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    const File socket(helper_socket, "the socket to gcache");
    std::string order;
    socket.drain([&](std::string_view piece) { order += piece; });
    socket.write(compile(NvrtcOrder::decode(order)).encode());
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
  std::fflush(nullptr);
  _exit(0);  // NVRTC's destructors take time and do nothing that matters now
}

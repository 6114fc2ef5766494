// The worker in which NVRTC runs one compile.
#include <dlfcn.h>
#include <nvrtc.h>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc_protocol.hpp"
#include "compilers/worker.hpp"
#include "observe/hooks.hpp"

namespace gcache {
namespace {

class Nvrtc {
 public:
  explicit Nvrtc(const std::vector<std::string>& libraries) {
    // The built-ins first: NVRTC asks for them by name alone, and then gets these.
    for (auto path = libraries.rbegin(); path != libraries.rend(); ++path) {
      library_ = load_compiler(*path);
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

  gcache_observe_begin(helper_side_channel, !order.is_programs_own());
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
  reply.blind_spot = end_observing();

  reply.log = fetch(program, NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog));
  std::erase(reply.log, '\0');  // ptxas's part brings a terminator of its own
  if (!reply.failure.empty()) {
    reply.supported_archs = supported_archs(nvrtc);
    return reply;
  }
  reply.ptx = without_terminator(fetch(program, NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX)));
  if (order.is_programs_own()) {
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

std::string serve(std::string_view order) { return compile(NvrtcOrder::decode(order)).encode(); }

}  // namespace gcache

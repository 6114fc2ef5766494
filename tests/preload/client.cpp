#include "client.hpp"

#include <dlfcn.h>
#include <nvrtc.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

// Toolkits before 12.8 lack these.
extern "C" {
// NOLINTBEGIN(readability-identifier-naming)
__attribute__((weak)) nvrtcResult nvrtcGetPCHCreateStatus(nvrtcProgram);
__attribute__((weak)) nvrtcResult nvrtcSetFlowCallback(nvrtcProgram, int (*)(void*, void*), void*);
// NOLINTEND(readability-identifier-naming)
}

#ifdef LINKED
#define NVRTC(function) (static_cast<void>(library), &(function))
#elif defined VERSION
#define NVRTC(function) reinterpret_cast<decltype(&(function))>(dlvsym(library, #function, VERSION))
#else
#define NVRTC(function) reinterpret_cast<decltype(&(function))>(dlsym(library, #function))
#endif

namespace {

std::string contents_of(const char* path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

// The buffer is longer than asked for, so that a byte too many shows.
std::string output_of(nvrtcProgram program, const char* name, decltype(&nvrtcGetPTXSize) get_size,
                      decltype(&nvrtcGetPTX) get) {
  std::size_t size = 0;
  const nvrtcResult sized = get_size(program, &size);
  std::string bytes(size + 2, '?');
  const nvrtcResult got = get(program, bytes.data());
  return name + (" " + std::to_string(sized)) + " " + std::to_string(got) + " " +
         std::to_string(size) + " " + bytes + "\n";
}

}  // namespace

int use_nvrtc(void* library, char** words) {
  const char* name = words[0];
  const std::string source = contents_of(words[0]);
  std::vector<const char*> options;
  std::vector<const char*> expressions;
  const char* header = nullptr;
  std::string wishes;
  for (char** word = words + 1; *word != nullptr; ++word) {
    const std::string_view text = *word;
    const char* value = *word + text.find('=') + 1;
    if (text.starts_with("name=")) {
      name = *value != '\0' ? value : nullptr;
    } else if (text.starts_with("header=")) {
      header = value;
    } else if (text.starts_with("expression=")) {
      expressions.push_back(value);
    } else if (text.starts_with('-')) {
      options.push_back(*word);
    } else {
      wishes += text;
    }
  }
  const auto wants = [&](const char* wish) { return wishes.find(wish) != std::string::npos; };
  const std::string header_text = header != nullptr ? contents_of(header) : "";
  const char* header_start = header_text.c_str();
  const char* header_name = "given.h";

  nvrtcProgram program = nullptr;
  std::string report;
  const auto note = [&](const char* call, nvrtcResult result) {
    report += call + (" " + std::to_string(result)) + "\n";
  };
  note("create", NVRTC(nvrtcCreateProgram)(&program, source.c_str(), name,
                                           header != nullptr ? 1 : 0, &header_start, &header_name));
  for (const char* expression : expressions)
    note("add", NVRTC(nvrtcAddNameExpression)(program, expression));
  if (wants("callback")) {
    note("callback", NVRTC(nvrtcSetFlowCallback)(
                         program, [](void*, void*) { return 1; }, nullptr));
  }
  const auto compile = [&] {
    note("compile",
         NVRTC(nvrtcCompileProgram)(program, static_cast<int>(options.size()), options.data()));
  };
  compile();
  std::vector<const char*> lowered(expressions.size(), "");
  for (std::size_t i = 0; i < expressions.size(); ++i) {
    note("lowered", NVRTC(nvrtcGetLoweredName)(program, expressions[i], &lowered[i]));
  }
  if (wants("stray")) {
    const char* unknown = "";
    note("unknown name", NVRTC(nvrtcGetLoweredName)(program, "unknown", &unknown));
    note("late name", NVRTC(nvrtcAddNameExpression)(program, "late"));
    note("null size", NVRTC(nvrtcGetPTXSize)(program, nullptr));
    note("precompiled", NVRTC(nvrtcGetPCHCreateStatus)(program));
  }
  for (const char* text : lowered) report += std::string(text != nullptr ? text : "none") + "\n";
  if (wants("again")) {
    options.push_back("-DAGAIN");
    compile();
  }
  report += output_of(program, "log", NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog));
  report += output_of(program, "ptx", NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX));
  report += output_of(program, "cubin", NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN));
  report += output_of(program, "ltoir", NVRTC(nvrtcGetLTOIRSize), NVRTC(nvrtcGetLTOIR));
  report += output_of(program, "optixir", NVRTC(nvrtcGetOptiXIRSize), NVRTC(nvrtcGetOptiXIR));
  note("destroy", NVRTC(nvrtcDestroyProgram)(&program));
  std::fwrite(report.data(), 1, report.size(), stdout);
  return std::fflush(stdout);
}

// plain_nvrtc SOURCE cubin|ptx|ltoir OUTPUT [OPTION | @NAME-EXPRESSION]...
//
// Shares no code with gcache. Prints the log to standard error and lowered names to standard
// output.
#include <nvrtc.h>

#include <fstream>
#include <iostream>
#include <sstream>
#include <string>
#include <vector>

namespace {

std::string fetch(nvrtcProgram program, decltype(&nvrtcGetPTXSize) get_size,
                  decltype(&nvrtcGetPTX) get) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string bytes(size, '\0');
  get(program, bytes.data());
  return bytes;
}

std::string up_to_terminator(const std::string& text) { return text.substr(0, text.find('\0')); }

}  // namespace

int main(int count, char** words) {
  if (count < 4) return 2;
  std::ostringstream source;
  source << std::ifstream(words[1]).rdbuf();
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, source.str().c_str(), words[1], 0, nullptr, nullptr);
  std::vector<const char*> options;
  std::vector<const char*> expressions;
  for (int i = 4; i < count; ++i) {
    if (*words[i] == '@') {
      nvrtcAddNameExpression(program, expressions.emplace_back(words[i] + 1));
    } else {
      options.push_back(words[i]);
    }
  }
  const auto result =
      nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data());
  std::cerr << up_to_terminator(fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog));
  if (result != NVRTC_SUCCESS) return 1;

  const std::string emit = words[2];
  std::ofstream output(words[3]);
  if (emit == "cubin") output << fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  if (emit == "ltoir") output << fetch(program, nvrtcGetLTOIRSize, nvrtcGetLTOIR);
  if (emit == "ptx") output << up_to_terminator(fetch(program, nvrtcGetPTXSize, nvrtcGetPTX));
  for (const char* expression : expressions) {
    const char* lowered = nullptr;
    nvrtcGetLoweredName(program, expression, &lowered);
    std::cout << lowered << '\n';
  }
  return 0;
}

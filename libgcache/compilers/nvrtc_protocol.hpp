// What passes between gcache and the process that runs NVRTC for it.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.hpp"

namespace gcache {

// Changes with the messages, as a running program can outlive an upgrade of its worker.
constexpr std::uint64_t nvrtc_protocol = 2;

// What follows nvrtcGet in the names of the functions that give an output, and that output's role.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> nvrtc_getters{
    {{"ProgramLog", "log"},
     {"PTX", "ptx"},
     {"CUBIN", "cubin"},
     {"LTOIR", "ltoir"},
     {"OptiXIR", "optixir"}}};

struct NvrtcOrder {
  std::vector<std::string> libraries;  // as in Toolkit
  std::string name;
  std::string text;
  std::vector<std::string> options;
  std::vector<std::string> name_expressions;
  // "cubin", "ptx" or "ltoir". Empty for a program's own call: that wants what every getter gives,
  // and NVRTC just as it is.
  std::string emit;
  std::vector<std::string> header_names = {};
  std::vector<std::string> header_texts = {};

  [[nodiscard]] bool is_programs_own() const { return emit.empty(); }
  [[nodiscard]] std::string encode() const {
    Encoder out;
    out.number(nvrtc_protocol).texts(libraries).text(name).text(text);
    return out.texts(options)
        .texts(name_expressions)
        .text(emit)
        .texts(header_names)
        .texts(header_texts)
        .take();
  }
  static NvrtcOrder decode(std::string_view bytes) {
    Decoder in(bytes);
    if (in.number() != nvrtc_protocol) throw Error("the worker is of another version of gcache");
    const auto text = [&] { return std::string(in.text()); };
    const auto texts = [&] { return in.texts(UINT64_MAX, "a list"); };
    return {texts(), text(), text(), texts(), texts(), text(), texts(), texts()};
  }
};

struct NvrtcReply {
  std::string failure;  // NVRTC's name for its error; empty on success
  std::string log;
  std::string code;
  std::string ptx;  // also when `code` is a cubin: it shows what went into that
  std::vector<std::string> lowered_names;
  std::vector<std::string> supported_archs;
  std::string blind_spot;  // why the log of file calls is not the whole story
  // With no `emit`: the role and then the bytes of each getter that succeeds.
  std::vector<std::string> answers;

  [[nodiscard]] std::string encode() const {
    Encoder out;
    out.text(failure).text(log).text(code).text(ptx).texts(lowered_names);
    return out.texts(supported_archs).text(blind_spot).texts(answers).take();
  }
  static NvrtcReply decode(std::string_view bytes) {
    Decoder in(bytes);
    const auto text = [&] { return std::string(in.text()); };
    const auto texts = [&] { return in.texts(UINT64_MAX, "a list"); };
    return {text(), text(), text(), text(), texts(), texts(), text(), texts()};
  }
};

}  // namespace gcache

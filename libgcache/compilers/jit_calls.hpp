// NVVM, nvJitLink and the driver's PTX compiler are used alike: make a handle, give it inputs,
// compile, and ask for the outputs. So a compile by any of them is a list of calls, which can be
// hashed, sent to a worker, and made again.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/any_function.hpp"

namespace gcache {

enum class JitStage { create, add, check, compile, destroy };

struct JitFunction {
  std::string_view name;
  JitStage stage;
  // A letter for each parameter: H the address of the handle, h the handle, t a type, b bytes,
  // s their size, n a name, c the count of options, o the options.
  std::string_view parameters;
};

// The function `name` gives the bytes of an output, and `name` + "Size" their number.
struct JitGetter {
  std::string_view name;
  std::string_view role;
};

// nvJitLink ends an empty log with a terminator, for which the size that it tells has no room.
// An empty output with this after the role says so.
constexpr std::string_view overrun_mark = " overrun";
// Likewise the result, in decimal, of a getter that has nothing to give.
constexpr std::string_view refusal_mark = " refusal";

struct JitCompiler {
  std::string_view name;
  std::string_view prefix;  // of its functions
  std::span<const JitFunction> functions;
  std::span<const JitGetter> getters;

  // Null if there is none of that name, which lacks the prefix.
  [[nodiscard]] const JitFunction* function(std::string_view wanted) const;
  [[nodiscard]] const JitGetter* getter(std::string_view wanted) const;
};

extern const JitCompiler nvvm_compiler;
extern const JitCompiler nvjitlink_compiler;
extern const JitCompiler driver_compiler;

struct JitCall {
  const JitFunction* function = nullptr;
  std::uint32_t type = 0;
  std::string bytes = {};
  std::optional<std::string> name = {};
  std::vector<std::string> options = {};

  // Nothing if a pointer is null that must not be.
  static std::optional<JitCall> from_words(const JitFunction& function, const Words& words);
  // Returns the library's result, in which 0 is success.
  int make(AnyFunction address, Word& handle) const;
};

struct JitOrder {
  const JitCompiler* compiler = nullptr;
  std::string library;
  // nvJitLink's header turns nvJitLinkCreate into __nvJitLinkCreate_13_0. This is the "_13_0".
  std::string suffix;
  std::vector<JitCall> calls;

  [[nodiscard]] std::string symbol(std::string_view function) const;
  [[nodiscard]] std::string encode() const;
  static JitOrder decode(std::string_view bytes);
};

struct JitReply {
  // How many of the calls succeeded. None is made after one that failed.
  std::uint64_t calls_made = 0;
  std::string blind_spot;
  // The role and then the bytes of each output.
  std::vector<std::string> answers;

  [[nodiscard]] std::string encode() const;
  static JitReply decode(std::string_view bytes);
};

}  // namespace gcache

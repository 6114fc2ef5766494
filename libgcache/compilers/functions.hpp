// Provides the functions of functions.def as typed constants, such as fn::nvrtc::CompileProgram,
// and as a table. This header needs only libc and never allocates, so that the preloaded library
// can use it. All of its data is constant, so any thread may use it.
#pragma once

#include <cuda.h>

#include <array>
#include <tuple>
#include <utility>

#include "base/word.hpp"
#include "compilers/format.hpp"

namespace gcache {

enum class Library { nvrtc, nvvm, nvjitlink, driver, ptx_compiler };

// Describes how to recognise one of NVIDIA's libraries and its functions.
struct LibraryInfo {
  const char* compiler;     // the compiler's name in compilers.def
  std::string_view prefix;  // the start of its functions' names
  // The start of its file name. A Python wheel may have changed the rest, as in
  // libnvrtc-672ee683.so.12.
  const char* file_name;
  // A later major version is not cached, as any function may have changed in it.
  long newest_major_version;
  // The library's error code that comes closest to "internal error".
  int internal_error;
};

inline const LibraryInfo& info_of(Library library) {
  static constexpr std::array<LibraryInfo, 5> all{
      {{"nvrtc", "nvrtc", "libnvrtc", 13, 11},
       {"nvvm", "nvvm", "libnvvm", 4, 1},
       {"nvjitlink", "nvJitLink", "libnvJitLink", 13, 6},
       {"driver", "cu", "libcuda.so", 1, 999},
       {"driver", "nvPTXCompiler", "", 0, 0}}};
  return all[static_cast<std::size_t>(library)];
}

// An opaque handle to a program, a link or a module. Only the library that created it can look
// inside.
using Handle = void*;
using Strings = const char* const*;
// The integer and pointer arguments of a call, as its caller left them in registers and on the
// stack.
using RawArguments = std::array<Word, 8>;

// The part that a function plays in a compile. `get` and `get_size` are the two halves of a getter,
// such as nvrtcGetPTX and nvrtcGetPTXSize, and `load` makes the driver load a module or a library.
enum class Operation { create, destroy, add, compile, load, get, get_size, other };

// Describes one row of functions.def, without the types of its parameters.
struct Function {
  Library library;
  std::string_view name;  // without the library's prefix
  Operation operation;
  // Calls the real function at `address` with as many of the arguments as it takes.
  int (*call_raw)(void* address, const RawArguments& arguments);
  // For a getter, this is the role of the output that it returns. Otherwise it is empty.
  const char* role = "";

  // Addresses are not compared, as each shared library has its own copy of these constants.
  bool operator==(const Function& other) const {
    return library == other.library && name == other.name;
  }
};

// A Function that also knows its signature, so that raw arguments can be decoded and calls are
// type-checked.
template <class Signature>
struct TypedFunction;

template <class... Parameters>
struct TypedFunction<int(Parameters...)> : Function {
  using Arguments = std::tuple<Parameters...>;

  static int call(void* address, Parameters... arguments) {
    return reinterpret_cast<int (*)(Parameters...)>(address)(arguments...);
  }
  static Arguments decode(const RawArguments& raw) {
    return [&]<std::size_t... index>(std::index_sequence<index...>) {
      return Arguments(from_word<Parameters>(raw[index])...);
    }
    (std::index_sequence_for<Parameters...>());
  }
  static int call_with(void* address, const RawArguments& raw) {
    return std::apply(reinterpret_cast<int (*)(Parameters...)>(address), decode(raw));
  }
};

// The signatures that all getters share.
using Getter = TypedFunction<int(Handle, char*)>;
using SizeGetter = TypedFunction<int(Handle, std::size_t*)>;

// NOLINTBEGIN(bugprone-macro-parentheses,readability-identifier-naming): these are NVIDIA's names
#define FUNCTION(library, name, operation, parameters, ...)                                     \
  namespace fn::library {                                                                       \
  inline constexpr TypedFunction<int parameters> name{                                          \
      {Library::library, #name, Operation::operation, TypedFunction<int parameters>::call_with, \
       __VA_ARGS__}};                                                                           \
  }
#define VERSION_2(library, name)
#include "compilers/functions.def"
// NOLINTEND(bugprone-macro-parentheses,readability-identifier-naming)

// Maps each name of a modelled function, without the library's prefix, to its Function, in the
// order of functions.def. A function with a _v2 name appears twice.
inline constexpr std::array all_functions{
#define FUNCTION(library, name, ...) \
  std::pair<std::string_view, const Function*>(#name, &fn::library::name),
#define VERSION_2(library, name) \
  std::pair<std::string_view, const Function*>(#name "_v2", &fn::library::name),
#include "compilers/functions.def"
};

// nvJitLink's header turns nvJitLinkCreate into __nvJitLinkCreate_13_0. This returns the "_13_0" of
// such a symbol, and is empty for any other.
inline std::string_view release_suffix(std::string_view symbol) {
  if (!symbol.starts_with("__nvJitLink")) return {};
  symbol.remove_prefix(std::min(symbol.find('_', 2), symbol.size()));
  const bool is_known = (symbol.starts_with("_12_") || symbol.starts_with("_13_")) &&
                        symbol.size() > 4 &&
                        symbol.find_first_not_of("0123456789", 4) == symbol.npos;
  return is_known ? symbol : "";
}

// Returns the function that `library` exports as `symbol`. Returns null if gcache does not model
// the symbol, and so does not know its parameters.
inline const Function* find_function(Library library, std::string_view symbol) {
  if (const std::string_view suffix = release_suffix(symbol); !suffix.empty())
    symbol = {symbol.data() + 2, symbol.size() - 2 - suffix.size()};
  if (!symbol.starts_with(info_of(library).prefix)) return nullptr;
  symbol.remove_prefix(info_of(library).prefix.size());
  for (const auto& [name, function] : all_functions) {
    if (function->library == library && name == symbol) return function;
  }
  return nullptr;
}

}  // namespace gcache

// The outline of a PTX module: its functions, their statements, and who calls whom. It takes any
// instruction or directive for granted, so that it also reads those of a later PTX.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "ptx/tokens.hpp"

namespace gcache::ptx {

using Tokens = std::span<const Token>;

// Splits at the commas outside brackets.
std::vector<Tokens> items_of(Tokens list);

struct Instruction {
  const Token* opcode = nullptr;
  Tokens modifiers;
  Tokens operands;
  // In the source that the PTX came from; 0 if unknown.
  unsigned file = 0;
  unsigned line = 0;

  // Null if it has none of them.
  [[nodiscard]] const Token* modifier(Choices names) const;
  // What is inside its first square brackets.
  [[nodiscard]] Tokens address() const;
  // Of a call: the function's name or the register with its address. Else null.
  [[nodiscard]] const Token* callee() const;
};

struct Parameter {
  std::string_view name;
  // ".u64"; for an array, that of its elements.
  std::string_view type;
  std::size_t bytes = 0;
  // Which is how a struct is passed.
  bool is_array = false;
  bool is_marked_pointer = false;
};

struct Function {
  const Token* name = nullptr;
  bool is_kernel = false;
  // Another module may call it, or a call through a pointer.
  bool has_unseen_callers = false;
  // From .entry or .func on. The declarations are those before the definition.
  Tokens definition;
  std::vector<Tokens> declarations;
  std::vector<Parameter> parameters;
  std::vector<Instruction> instructions;
  std::set<std::string_view> labels;
  // The state spaces in which it declares variables.
  std::set<std::string_view> own_spaces;
  // Those of this module that it calls by name.
  std::set<const Function*> callees;
  bool calls_others = false;
};

// All of it points into the text, which must outlive it.
class Unit {
 public:
  // Throws an Error that names a line, for what has not the shape of PTX.
  explicit Unit(std::string_view source);
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;

  // Null unless it is defined here.
  [[nodiscard]] const Function* function_named(std::string_view name) const;
  // The roots, and all that they call by name, in the order of the text.
  [[nodiscard]] static std::vector<const Function*> reach(std::vector<const Function*> roots);

  std::string_view text;
  // 74 for PTX 7.4, and 90 for sm_90.
  unsigned version = 0;
  unsigned target = 0;
  std::vector<Function> functions;
  std::map<unsigned, std::string> files;
  // The directives that hold line and debug information.
  std::vector<Tokens> line_information;
  // Its global and constant variables, but for literals and those that start out as addresses.
  std::vector<std::string_view> variables;

 private:
  class Parser;

  std::vector<Token> tokens_;
  std::map<std::string_view, std::size_t> numbers_;
};

}  // namespace gcache::ptx

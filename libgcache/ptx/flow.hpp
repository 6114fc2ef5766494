// Which of a kernel's arguments each address comes from.
//
// A register is taken to hold any value that is ever put into it, so the order of instructions does
// not matter. An address comes from an argument if every such value is that argument, copied or
// passed on, plus offsets that do not depend on it: `p + (q - p)` does not come from p. A pointer
// that went through memory, or that a function returned, comes from nowhere.
#pragma once

#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "ptx/unit.hpp"

namespace gcache::ptx {

class Flow {
 public:
  Flow(const Unit& unit, const Function& kernel);

  // The instructions whose address certainly comes from one of these arguments.
  [[nodiscard]] std::set<const Instruction*> accesses_through(
      const std::vector<unsigned>& arguments) const;
  [[nodiscard]] std::optional<unsigned> argument_of(const Instruction& access) const;

  // What the kernel takes an argument of eight bytes for.
  enum class Use { pointer, number, unknown };
  [[nodiscard]] Use use_of(unsigned argument) const;

 private:
  using Node = std::size_t;
  struct Assignment {
    // The value is any one of the sources, their sum, or something else that is made of them.
    enum Kind { choice, sum, other };

    Kind kind = other;
    Node target = 0;
    std::vector<Node> sources = {};
    // Of a sum: the sources from this one on are factors or are subtracted.
    std::size_t summands = 0;
  };
  struct Value {
    std::vector<std::size_t> assignments;
    std::vector<std::size_t> readers;
    std::vector<const Instruction*> address_of;
    bool is_made_global = false;
    bool leaves = false;  // into memory, or to a function
  };

  Node new_node();
  Node node(const Function& function, std::string_view name);
  Node node(const Function& function, Tokens operand);
  void assign(Assignment assignment);
  void add_call(const Unit& unit, const Function& function, const Instruction& call);
  void add_instruction(const Function& function, const Instruction& instruction);
  [[nodiscard]] std::vector<Node> nodes_of(const std::vector<unsigned>& arguments) const;
  [[nodiscard]] std::set<Node> dependents(std::vector<Node> roots, bool only_copies) const;

  const Function& kernel_;
  // The first stands for every constant, and the kernel's arguments follow it.
  std::vector<Value> values_{1};
  std::vector<Assignment> assignments_;
  std::map<const Function*, std::unordered_map<std::string_view, Node>> nodes_;
  // The parameters of the next call. Every call uses the same names.
  std::map<std::string_view, Node> outgoing_;
  std::unordered_map<const Instruction*, std::optional<unsigned>> arguments_;
};

}  // namespace gcache::ptx

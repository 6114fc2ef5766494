// How the values of a kernel, and of all that it calls by name, are made of each other. A register
// is taken to hold any value that is ever put into it, so the order of instructions does not
// matter.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ptx/unit.hpp"

namespace gcache::ptx {

class ValueGraph {
 public:
  using Node = std::size_t;
  static constexpr Node constant = 0;

  struct Assignment {
    // The value is any one of the sources, their sum, a product or the like that is no address, or
    // something else.
    enum Kind { choice, sum, number, other };

    Kind kind = other;
    Node target = 0;
    std::vector<Node> sources = {};
    // Of a sum: the sources from this one on are factors or are subtracted.
    std::size_t summands = 0;
    // A choice by cvta.to.global, which shows that its source is a pointer.
    bool makes_global = false;
  };
  struct Value {
    std::vector<std::size_t> assignments;
    std::vector<std::size_t> readers;
    std::vector<const Instruction*> address_of;
    bool leaves = false;  // into memory, or to a function
  };

  ValueGraph(const Unit& unit, const Function& kernel);

  std::vector<Value> values{1};
  std::vector<Assignment> assignments;
  // For each argument: itself, then each place in it from which eight bytes are loaded.
  std::vector<std::vector<Node>> arguments;

 private:
  Node new_node();
  Node node(const Function& function, std::string_view name);
  Node node(const Function& function, Tokens operand);
  Node field_at(const Function& function, Tokens address);
  void assign(Assignment assignment);
  void add_call(const Unit& unit, const Function& function, const Instruction& call);
  void add_instruction(const Function& function, const Instruction& instruction);

  std::map<const Function*, std::unordered_map<std::string_view, Node>> nodes_;
  std::map<std::pair<Node, std::string_view>, Node> fields_;
  // The parameters of the next call. Every call uses the same names.
  std::map<std::string_view, Node> outgoing_;
};

}  // namespace gcache::ptx

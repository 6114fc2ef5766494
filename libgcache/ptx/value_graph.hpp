// A graph of how the values in a kernel, and in every function that it calls by name, are computed
// from each other. Flow runs its analysis on it. The graph is flow-insensitive: a register is
// assumed to hold any value that is ever assigned to it, so the order of instructions does not
// matter.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "ptx/unit.hpp"

namespace gcache::ptx {

class ValueGraph {
 public:
  // An index into `values`. A node stands for a register, a parameter or another named value.
  using Node = std::size_t;
  // All literals share this node.
  static constexpr Node constant = 0;

  struct Assignment {
    // How the target is computed. A `choice` is a copy of any one of the sources, and a `sum` adds
    // them. A `number` is a product or a similar result that cannot be an address. Everything else
    // is `other`.
    enum Kind { choice, sum, number, other };

    Kind kind = other;
    Node target = 0;
    std::vector<Node> sources = {};
    // For a sum, the number of leading sources that are added as they are. The remaining sources
    // are factors, or are subtracted.
    std::size_t summands = 0;
    // Set for the choice that cvta.to.global makes, which proves that its source is a pointer.
    bool makes_global = false;
  };
  struct Value {
    // The assignments that write this value and those that read it, as indices into
    // ValueGraph::assignments.
    std::vector<std::size_t> assignments;
    std::vector<std::size_t> readers;
    // The instructions that use this value as their address.
    std::vector<const Instruction*> address_of;
    // Whether the value escapes: it is used in a memory access, or passed to a function.
    bool leaves = false;
  };

  // The graph points into the unit, which must outlive it.
  ValueGraph(const Unit& unit, const Function& kernel);

  std::vector<Value> values{1};
  std::vector<Assignment> assignments;
  // The nodes of each kernel argument: first the argument itself, then one for each offset in it
  // from which eight bytes are loaded, as for a pointer in a struct.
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
  // The parameters that have been stored for the next call. Every call uses the same names, so they
  // get new nodes each time.
  std::map<std::string_view, Node> outgoing_;
};

}  // namespace gcache::ptx

// A data-flow analysis that finds which of a kernel's arguments each address is derived from.
//
// An address is derived from an argument if every value that it can take is that argument, copied
// or passed to a function, plus offsets that do not depend on the argument. So `p + (q - p)` is not
// derived from p.
//
// PTX has no pointer type. In each such sum, therefore, either the argument must be shown to be a
// pointer, or the other terms must be shown to be plain numbers. That is why `q + n` is not derived
// from n. A pointer that was loaded from memory, or returned by a function, is not derived from any
// argument.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "ptx/value_graph.hpp"

namespace gcache::ptx {

// The analysis of one kernel and the functions that it calls by name. The unit must outlive it.
// Arguments are identified by their index, from 0.
class Flow {
 public:
  Flow(const Unit& unit, const Function& kernel);

  // Returns the instructions whose address is certainly derived from one of these arguments.
  [[nodiscard]] std::set<const Instruction*> accesses_through(
      const std::vector<unsigned>& arguments) const;

  // Returns the argument that the access's address is derived from, or std::nullopt unless there is
  // exactly one.
  [[nodiscard]] std::optional<unsigned> argument_of(const Instruction& access) const;

  // How the kernel uses an eight-byte argument, which PTX declares alike for pointers and integers.
  enum class Use { pointer, number, unknown };
  [[nodiscard]] Use use_of(unsigned argument) const;

 private:
  using Node = ValueGraph::Node;
  using Nodes = std::set<Node>;
  using Assignment = ValueGraph::Assignment;

  // Returns the roots and all nodes that are computed from them, or only those copied from them.
  [[nodiscard]] Nodes dependents(std::vector<Node> roots, bool only_copies) const;

  // Returns the largest subset of `nodes` for which `holds` is true of every assignment to a
  // member. `holds` is given the subset as it stands.
  [[nodiscard]] Nodes narrowed(
      Nodes nodes, const std::function<bool(const Assignment&, const Nodes&)>& holds) const;

  [[nodiscard]] Nodes derived_from(const std::vector<Node>& roots) const;

  ValueGraph graph_;
  Nodes pointers_;
  Nodes numbers_;
  std::unordered_map<const Instruction*, std::optional<unsigned>> arguments_;
};

}  // namespace gcache::ptx

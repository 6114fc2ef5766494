// Which of a kernel's arguments each address comes from.
//
// It comes from one if its every value is that argument, copied or passed on, plus offsets that do
// not depend on it: `p + (q - p)` does not come from p. PTX has no type for pointers, so in each
// such sum either the argument has to be shown to be the pointer, or the rest to be numbers: `q +
// n` does not come from n. A pointer that went through memory, or that a function returned, comes
// from nowhere.
#pragma once

#include <functional>
#include <optional>
#include <set>

#include "ptx/value_graph.hpp"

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
  using Node = ValueGraph::Node;
  using Nodes = std::set<Node>;
  using Assignment = ValueGraph::Assignment;

  [[nodiscard]] Nodes dependents(std::vector<Node> roots, bool only_copies) const;
  // The most of `nodes` such that `holds` is true of every assignment to them.
  [[nodiscard]] Nodes narrowed(
      Nodes nodes, const std::function<bool(const Assignment&, const Nodes&)>& holds) const;
  [[nodiscard]] Nodes derived_from(const std::vector<Node>& roots) const;

  ValueGraph graph_;
  Nodes pointers_;
  Nodes numbers_;
  std::unordered_map<const Instruction*, std::optional<unsigned>> arguments_;
};

}  // namespace gcache::ptx

#include "ptx/flow.hpp"

#include <algorithm>
#include <span>

namespace gcache::ptx {
namespace {

std::size_t count_among(std::span<const std::size_t> nodes, const std::set<std::size_t>& set) {
  return static_cast<std::size_t>(
      std::ranges::count_if(nodes, [&](std::size_t node) { return set.contains(node); }));
}

std::span<const std::size_t> summands_of(const ValueGraph::Assignment& sum) {
  return std::span(sum.sources).first(std::min(sum.summands, sum.sources.size()));
}

bool chooses_among(const ValueGraph::Assignment& assignment, const std::set<std::size_t>& set) {
  return assignment.kind == ValueGraph::Assignment::choice && !assignment.sources.empty() &&
         count_among(assignment.sources, set) == assignment.sources.size();
}

}  // namespace

Flow::Flow(const Unit& unit, const Function& kernel) : graph_(unit, kernel) {
  for (const Assignment& assignment : graph_.assignments) numbers_.insert(assignment.target);
  pointers_ = numbers_;
  numbers_.insert(ValueGraph::constant);
  for (unsigned argument = 0; argument < kernel.parameters.size(); ++argument) {
    if (kernel.parameters[argument].is_marked_pointer)
      pointers_.insert(graph_.arguments[argument].begin(), graph_.arguments[argument].end());
  }
  numbers_ = narrowed(std::move(numbers_), [](const Assignment& made, const Nodes& numbers) {
    return made.kind == Assignment::number || chooses_among(made, numbers) ||
           (made.kind == Assignment::sum &&
            count_among(summands_of(made), numbers) == summands_of(made).size());
  });
  pointers_ = narrowed(std::move(pointers_), [](const Assignment& made, const Nodes& pointers) {
    return made.makes_global || chooses_among(made, pointers) ||
           (made.kind == Assignment::sum && count_among(summands_of(made), pointers) > 0);
  });
  for (unsigned argument = 0; argument < kernel.parameters.size(); ++argument) {
    for (const Instruction* access : accesses_through({argument})) {
      if (!arguments_.try_emplace(access, argument).second) arguments_[access].reset();
    }
  }
}

Flow::Nodes Flow::dependents(std::vector<Node> roots, bool only_copies) const {
  Nodes found;
  while (!roots.empty()) {
    const Node next = roots.back();
    roots.pop_back();
    if (!found.insert(next).second) continue;
    for (const std::size_t reader : graph_.values[next].readers) {
      const Assignment& assignment = graph_.assignments[reader];
      if (!only_copies || assignment.kind == Assignment::choice) roots.push_back(assignment.target);
    }
  }
  return found;
}

Flow::Nodes Flow::narrowed(
    Nodes nodes, const std::function<bool(const Assignment&, const Nodes&)>& holds) const {
  std::vector<std::size_t> doubtful;
  for (const Node node : nodes) {
    const std::vector<std::size_t>& own = graph_.values[node].assignments;
    doubtful.insert(doubtful.end(), own.begin(), own.end());
  }
  while (!doubtful.empty()) {
    const Assignment& assignment = graph_.assignments[doubtful.back()];
    doubtful.pop_back();
    if (holds(assignment, nodes) || nodes.erase(assignment.target) == 0) continue;
    const std::vector<std::size_t>& readers = graph_.values[assignment.target].readers;
    doubtful.insert(doubtful.end(), readers.begin(), readers.end());
  }
  return nodes;
}

Flow::Nodes Flow::derived_from(const std::vector<Node>& roots) const {
  const Nodes dependent = dependents(roots, false);
  return narrowed(dependent, [&](const Assignment& made, const Nodes& derived) {
    if (made.kind != Assignment::sum) return chooses_among(made, derived);
    const std::span<const Node> summands = summands_of(made);
    const auto base =
        std::ranges::find_if(summands, [&](Node node) { return derived.contains(node); });
    return base != summands.end() && count_among(made.sources, dependent) == 1 &&
           (pointers_.contains(*base) || count_among(summands, numbers_) + 1 == summands.size());
  });
}

// Analyses the arguments both separately and together. Separately, an address may have an offset
// that depends on another of the arguments. Together, an address may be either of two arguments.
std::set<const Instruction*> Flow::accesses_through(const std::vector<unsigned>& arguments) const {
  std::vector<Node> roots;
  for (const unsigned argument : arguments)
    roots.insert(roots.end(), graph_.arguments.at(argument).begin(),
                 graph_.arguments.at(argument).end());
  Nodes derived = derived_from(roots);
  for (const Node root : roots) derived.merge(derived_from({root}));
  std::set<const Instruction*> accesses;
  for (const Node node : derived)
    accesses.insert(graph_.values[node].address_of.begin(), graph_.values[node].address_of.end());
  return accesses;
}

std::optional<unsigned> Flow::argument_of(const Instruction& access) const {
  const auto found = arguments_.find(&access);
  return found == arguments_.end() ? std::nullopt : found->second;
}

Flow::Use Flow::use_of(unsigned argument) const {
  const Nodes copies = dependents(graph_.arguments.at(argument), true);
  if (std::ranges::any_of(copies, [&](Node copy) { return pointers_.contains(copy); }))
    return Use::pointer;
  const Nodes all = dependents(graph_.arguments.at(argument), false);
  const bool may_be_address =
      std::ranges::any_of(all, [&](Node node) { return graph_.values[node].leaves; });
  return may_be_address || all.size() == copies.size() ? Use::unknown : Use::number;
}

}  // namespace gcache::ptx

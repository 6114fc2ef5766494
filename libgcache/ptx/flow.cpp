#include "ptx/flow.hpp"

#include <algorithm>

namespace gcache::ptx {
namespace {

constexpr std::size_t constant_node = 0;

bool is_wide(const Instruction& instruction) {
  return instruction.modifier({".u64", ".s64", ".b64"}) != nullptr;
}

bool moves_parameter(const Instruction& instruction) {
  return is_any_of(instruction.opcode->text, {"ld", "st"}) &&
         instruction.modifier({".param", ".param::entry", ".param::func"}) != nullptr;
}

}  // namespace

Flow::Flow(const Unit& unit, const Function& kernel) : kernel_(kernel) {
  for (const Parameter& parameter : kernel.parameters) nodes_[&kernel][parameter.name] = new_node();
  for (const Function* function : Unit::reach({&kernel})) {
    outgoing_.clear();
    for (const Instruction& instruction : function->instructions) {
      if (instruction.callee() != nullptr) add_call(unit, *function, instruction);
      add_instruction(*function, instruction);
    }
  }
  // A pointer plus a number of bytes comes from both, so the pointers have the first say.
  for (const Use use : {Use::pointer, Use::unknown}) {
    decltype(arguments_) found;
    for (unsigned argument = 0; argument < kernel.parameters.size(); ++argument) {
      if (use_of(argument) != use) continue;
      for (const Instruction* access : accesses_through({argument})) {
        if (!found.try_emplace(access, argument).second) found[access].reset();
      }
    }
    arguments_.merge(found);
  }
}

Flow::Node Flow::new_node() {
  values_.emplace_back();
  return values_.size() - 1;
}

Flow::Node Flow::node(const Function& function, std::string_view name) {
  Node& known = nodes_[&function][name];
  return known != constant_node ? known : known = new_node();
}

// That of its first name, as in `%rd1+8`.
Flow::Node Flow::node(const Function& function, Tokens operand) {
  return !operand.empty() && operand[0].is_word() ? node(function, operand[0].text) : constant_node;
}

void Flow::assign(Assignment assignment) {
  values_[assignment.target].assignments.push_back(assignments_.size());
  for (const Node source : assignment.sources)
    values_[source].readers.push_back(assignments_.size());
  assignments_.push_back(std::move(assignment));
}

void Flow::add_call(const Unit& unit, const Function& function, const Instruction& call) {
  const Function* callee = unit.function_named(call.callee()->text);
  if (callee == nullptr || callee->is_kernel) return outgoing_.clear();
  std::vector<Tokens> passed;
  for (const Tokens item : items_of(call.operands)) {
    if (item.size() > 2 && item.data() > call.callee())
      passed = items_of(item.subspan(1, item.size() - 2));
  }
  passed.resize(callee->parameters.size());
  for (std::size_t i = 0; i < passed.size(); ++i) {
    const auto stored = passed[i].empty() ? outgoing_.end() : outgoing_.find(passed[i][0].text);
    const Node source = stored != outgoing_.end() ? stored->second : node(function, passed[i]);
    assign({Assignment::choice, node(*callee, callee->parameters[i].name), {source}});
  }
  outgoing_.clear();
}

void Flow::add_instruction(const Function& function, const Instruction& instruction) {
  const std::vector<Tokens> operands = items_of(instruction.operands);
  if (operands.empty() || operands[0].empty()) return;
  const std::string_view opcode = instruction.opcode->text;
  const Tokens address = instruction.address();
  const bool has_result = operands[0][0].text != "[";

  Assignment assignment;
  bool is_simple = true;
  for (const Tokens operand : std::span(operands).subspan(has_result ? 1 : 0)) {
    is_simple = is_simple && !operand.empty() && operand[0].text != "{";
    const std::size_t before = assignment.sources.size();
    for (const Token& token : operand) {
      if (token.is_word()) assignment.sources.push_back(node(function, token.text));
    }
    if (assignment.sources.size() == before) assignment.sources.push_back(constant_node);
  }
  std::vector<Node>& sources = assignment.sources;
  if (!address.empty() || opcode == "call") {
    for (const Node source : sources)
      values_[source].leaves |= !moves_parameter(instruction) || !has_result;
  }

  if (moves_parameter(instruction) && !address.empty()) {
    if (is_wide(instruction)) assignment.kind = Assignment::choice;
    if (!has_result) {
      sources.erase(sources.begin());
      Node& slot = outgoing_[address[0].text];
      assignment.target = slot != constant_node ? slot : slot = new_node();
      // A function may also write its own parameter.
      assign({Assignment::other, node(function, address)});
      return assign(std::move(assignment));
    }
    // A struct's narrow fields say nothing of its pointers.
    if (!is_wide(instruction)) sources.clear();
  } else if (!address.empty()) {
    const Node base = node(function, address);
    values_[base].address_of.push_back(&instruction);
    sources.clear();
  } else if (!is_simple || sources.size() + 1 != operands.size()) {
    assignment.kind = Assignment::other;
  } else if (opcode == "mad" && sources.size() == 3 &&
             (is_wide(instruction) || instruction.modifier({".wide"}))) {
    std::swap(sources[0], sources[2]);
    assignment = {Assignment::sum, 0, sources, 1};
  } else if (is_wide(instruction) && is_any_of(opcode, {"add", "sub"})) {
    assignment = {Assignment::sum, 0, sources, opcode == "add" ? 2U : 1U};
  } else if (is_wide(instruction) && operands[0].size() == 1 &&
             is_any_of(opcode, {"mov", "cvta", "selp"})) {
    assignment.kind = Assignment::choice;
    if (sources.size() > 2) sources.resize(2);
    if (opcode == "cvta" && instruction.modifier({".to"}) && !sources.empty())
      values_[sources[0]].is_made_global = true;
  }
  for (const Token& token : has_result ? operands[0] : Tokens()) {
    if (!token.is_word()) continue;
    assignment.target = node(function, token.text);
    assign(assignment);
  }
}

std::vector<Flow::Node> Flow::nodes_of(const std::vector<unsigned>& arguments) const {
  std::vector<Node> nodes;
  for (const unsigned argument : arguments) {
    if (argument < kernel_.parameters.size()) nodes.push_back(argument + 1);
  }
  return nodes;
}

std::set<Flow::Node> Flow::dependents(std::vector<Node> roots, bool only_copies) const {
  std::set<Node> found;
  while (!roots.empty()) {
    const Node next = roots.back();
    roots.pop_back();
    if (!found.insert(next).second) continue;
    for (const std::size_t reader : values_[next].readers) {
      const Assignment& assignment = assignments_[reader];
      if (!only_copies || assignment.kind == Assignment::choice) roots.push_back(assignment.target);
    }
  }
  return found;
}

// Starts from all that depend on the arguments, and drops each that may get some other value.
std::set<const Instruction*> Flow::accesses_through(const std::vector<unsigned>& arguments) const {
  const std::set<Node> dependent = dependents(nodes_of(arguments), false);
  std::set<Node> derived = dependent;
  const auto derives = [&](const Assignment& assignment) {
    const std::vector<Node>& sources = assignment.sources;
    const auto is_derived = [&](Node source) { return derived.contains(source); };
    if (assignment.kind != Assignment::sum) {
      return assignment.kind == Assignment::choice && !sources.empty() &&
             std::all_of(sources.begin(), sources.end(), is_derived);
    }
    const auto base = std::find_if(sources.begin(), sources.end(), is_derived);
    return static_cast<std::size_t>(base - sources.begin()) <
               std::min(assignment.summands, sources.size()) &&
           std::count_if(sources.begin(), sources.end(),
                         [&](Node source) { return dependent.contains(source); }) == 1;
  };
  std::vector<std::size_t> doubtful;
  for (const Node next : dependent) {
    doubtful.insert(doubtful.end(), values_[next].assignments.begin(),
                    values_[next].assignments.end());
  }
  while (!doubtful.empty()) {
    const Assignment& assignment = assignments_[doubtful.back()];
    doubtful.pop_back();
    if (derives(assignment) || derived.erase(assignment.target) == 0) continue;
    const std::vector<std::size_t>& readers = values_[assignment.target].readers;
    doubtful.insert(doubtful.end(), readers.begin(), readers.end());
  }
  std::set<const Instruction*> accesses;
  for (const Node next : derived)
    accesses.insert(values_[next].address_of.begin(), values_[next].address_of.end());
  return accesses;
}

std::optional<unsigned> Flow::argument_of(const Instruction& access) const {
  const auto found = arguments_.find(&access);
  return found == arguments_.end() ? std::nullopt : found->second;
}

Flow::Use Flow::use_of(unsigned argument) const {
  const std::set<Node> copies = dependents(nodes_of({argument}), true);
  if (kernel_.parameters.at(argument).is_marked_pointer ||
      std::any_of(copies.begin(), copies.end(),
                  [&](Node copy) { return values_[copy].is_made_global; })) {
    return Use::pointer;
  }
  const std::set<Node> all = dependents(nodes_of({argument}), false);
  const bool may_be_address =
      std::any_of(all.begin(), all.end(), [&](Node next) { return values_[next].leaves; });
  return may_be_address || all.size() == copies.size() ? Use::unknown : Use::number;
}

}  // namespace gcache::ptx

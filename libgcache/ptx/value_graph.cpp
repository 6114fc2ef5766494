#include "ptx/value_graph.hpp"

namespace gcache::ptx {
namespace {

bool is_wide(const Instruction& instruction) {
  return instruction.modifier({".u64", ".s64", ".b64"}) != nullptr;
}

bool moves_parameter(const Instruction& instruction) {
  return is_any_of(instruction.opcode->text, {"ld", "st"}) &&
         instruction.modifier({".param", ".param::entry", ".param::func"}) != nullptr;
}

// Sets the assignment's kind from the opcode. Each source must correspond to exactly one operand.
void classify(ValueGraph::Assignment& assignment, const Instruction& instruction) {
  using Assignment = ValueGraph::Assignment;
  const std::string_view opcode = instruction.opcode->text;
  std::vector<ValueGraph::Node>& sources = assignment.sources;
  if (opcode == "mad" && sources.size() == 3 &&
      (is_wide(instruction) || instruction.modifier({".wide"}))) {
    std::swap(sources[0], sources[2]);
    assignment = {Assignment::sum, 0, sources, 1};
  } else if (is_wide(instruction) && is_any_of(opcode, {"add", "sub"})) {
    assignment = {Assignment::sum, 0, sources, opcode == "add" ? 2U : 1U};
  } else if (is_wide(instruction) && is_any_of(opcode, {"mov", "cvta", "selp"})) {
    assignment.kind = Assignment::choice;
    assignment.makes_global =
        opcode == "cvta" && instruction.modifier({".to"}) && instruction.modifier({".global"});
    if (sources.size() > 2) sources.resize(2);
  } else if (is_any_of(opcode, {"mul", "shl", "shr", "div", "rem", "neg"}) ||
             (opcode == "cvt" &&
              instruction.modifier({".u32", ".s32", ".u16", ".s16", ".u8", ".s8"}))) {
    assignment.kind = Assignment::number;
  }
}

}  // namespace

ValueGraph::ValueGraph(const Unit& unit, const Function& kernel) {
  for (const Parameter& parameter : kernel.parameters)
    arguments.push_back({node(kernel, parameter.name)});
  for (const Function* function : Unit::reach({&kernel})) {
    outgoing_.clear();
    for (const Instruction& instruction : function->instructions) {
      if (instruction.callee() != nullptr) add_call(unit, *function, instruction);
      add_instruction(*function, instruction);
    }
  }
}

ValueGraph::Node ValueGraph::new_node() {
  values.emplace_back();
  return values.size() - 1;
}

ValueGraph::Node ValueGraph::node(const Function& function, std::string_view name) {
  Node& known = nodes_[&function][name];
  return known != constant ? known : known = new_node();
}

// Returns the node of the name that starts an operand, such as %rd1 in `%rd1+8`, or `constant` if
// it starts with none.
ValueGraph::Node ValueGraph::node(const Function& function, Tokens operand) {
  return !operand.empty() && operand[0].is_word() ? node(function, operand[0].text) : constant;
}

ValueGraph::Node ValueGraph::field_at(const Function& function, Tokens address) {
  const Node whole = node(function, address);
  // The kernel's arguments were given nodes first, so they are the nodes 1 to arguments.size().
  if (whole == constant || whole > arguments.size()) return whole;
  Node& field = fields_[{whole, address.size() > 1 ? address.back().text : "0"}];
  if (field == constant) arguments[whole - 1].push_back(field = new_node());
  return field;
}

void ValueGraph::assign(Assignment assignment) {
  values[assignment.target].assignments.push_back(assignments.size());
  for (const Node source : assignment.sources) values[source].readers.push_back(assignments.size());
  assignments.push_back(std::move(assignment));
}

void ValueGraph::add_call(const Unit& unit, const Function& function, const Instruction& call) {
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

void ValueGraph::add_instruction(const Function& function, const Instruction& instruction) {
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
    if (assignment.sources.size() == before) assignment.sources.push_back(constant);
  }
  std::vector<Node>& sources = assignment.sources;
  if (!address.empty() || opcode == "call") {
    for (const Node source : sources)
      values[source].leaves |= !moves_parameter(instruction) || !has_result;
  }

  if (moves_parameter(instruction) && !address.empty()) {
    if (is_wide(instruction)) assignment.kind = Assignment::choice;
    if (!has_result) {
      sources.erase(sources.begin());
      Node& slot = outgoing_[address[0].text];
      assignment.target = slot != constant ? slot : slot = new_node();
      // A function may also write its own parameter.
      assign({Assignment::other, node(function, address)});
      return assign(std::move(assignment));
    }
    // A field of under 64 bits cannot be a pointer, so its load does not count as depending on the
    // struct.
    sources = is_wide(instruction) ? std::vector{field_at(function, address)} : std::vector<Node>();
  } else if (!address.empty()) {
    const Node base = node(function, address);
    values[base].address_of.push_back(&instruction);
    sources.clear();
  } else if (is_simple && sources.size() + 1 == operands.size() && operands[0].size() == 1) {
    classify(assignment, instruction);
  }
  for (const Token& token : has_result ? operands[0] : Tokens()) {
    if (!token.is_word()) continue;
    assignment.target = node(function, token.text);
    assign(assignment);
  }
}

}  // namespace gcache::ptx

#include "bench/tune/setup.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "ptx/flow.hpp"
#include "ptx/names.hpp"

namespace gcache::bench {
namespace {

using Use = ptx::Flow::Use;

std::size_t size_as_field(const Value& value) {
  return value.is_buffer ? sizeof(std::uint64_t) : value.type.bytes;
}

Use use_of(const ptx::Flow& flow, const ptx::Function& kernel, unsigned argument) {
  const ptx::Parameter& parameter = kernel.parameters[argument];
  if (parameter.is_array) return Use::unknown;
  return parameter.bytes != 8 || parameter.type == ".f64" ? Use::number : flow.use_of(argument);
}

bool fits(const Fields& fields, const ptx::Parameter& parameter, Use use) {
  if (layout_of(fields).back() != parameter.bytes) return false;
  if (parameter.is_array) return true;
  const Value& value = fields.front();
  if (fields.size() > 1) return false;
  if (value.is_buffer) return use != Use::number;
  if (use == Use::pointer) return value.start == 0;
  return parameter.type.starts_with(".b") ||
         parameter.type.starts_with(".f") != value.type.is_integer();
}

}  // namespace

Fields parse_fields(const std::string& text, const std::string& directory) {
  if (!text.starts_with('{') || !text.ends_with('}')) return {Value::parse(text, directory)};
  // C++ gives an empty struct one byte.
  if (text == "{}") return {Value::parse("u8=0")};
  if (contains(text.substr(1), "{"))
    throw_usage("'" + printable(text) + "': write the fields of an inner struct without braces");
  Fields fields;
  for (std::string_view field : split(std::string_view(text).substr(1, text.size() - 2), ',')) {
    while (field.starts_with(' ')) field.remove_prefix(1);
    fields.push_back(Value::parse(std::string(field), directory));
  }
  return fields;
}

std::vector<std::size_t> layout_of(const Fields& fields) {
  std::vector<std::size_t> offsets;
  std::size_t end = 0;
  std::size_t widest = 1;
  const auto aligned = [&](std::size_t to) { return (end + to - 1) / to * to; };
  for (const Value& field : fields) {
    const std::size_t size = size_as_field(field);
    offsets.push_back(aligned(size));
    end = offsets.back() + size;
    widest = std::max(widest, size);
  }
  offsets.push_back(aligned(widest));
  return offsets;
}

std::vector<std::string> describe_parameters(const ptx::Unit& unit, const ptx::Function& kernel) {
  const ptx::Flow flow(unit, kernel);
  std::vector<std::string> texts;
  for (const ptx::Parameter& parameter : kernel.parameters) {
    const Use use = use_of(flow, kernel, static_cast<unsigned>(texts.size()));
    const std::string bits = std::to_string(8 * parameter.bytes) + "-bit ";
    if (parameter.is_array) {
      texts.push_back("struct of " + counted(parameter.bytes, "byte", "bytes"));
    } else if (use != Use::number) {
      texts.push_back(use == Use::pointer ? "pointer" : "pointer or " + bits + "integer");
    } else {
      texts.push_back(bits + (parameter.type.starts_with(".f")   ? "float"
                              : parameter.type.starts_with(".b") ? "number"
                                                                 : "integer"));
    }
  }
  return texts;
}

bool takes_arguments(const ptx::Function& kernel, const capture::Capture& capture) {
  return std::ranges::equal(kernel.parameters, capture.arguments, {}, &ptx::Parameter::bytes,
                            [](const std::string& bytes) { return bytes.size(); });
}

std::optional<ElementType> type_of_atomic_sums(const ptx::Function& kernel) {
  for (const ptx::Function* function : ptx::Unit::reach({&kernel})) {
    for (const ptx::Instruction& instruction : function->instructions) {
      if (!is_any_of(instruction.opcode->text, {"atom", "red"})) continue;
      const ptx::Token* type =
          instruction.modifier({".f64", ".f32", ".f16", ".f16x2", ".bf16", ".bf16x2"});
      if (type != nullptr) return type_named(type->text.substr(1, type->text.find('x') - 1));
    }
  }
  return std::nullopt;
}

void check_signature(const LaunchSetup& setup, const ptx::Unit& unit, const ptx::Function& kernel) {
  const std::vector<std::string> wanted = describe_parameters(unit, kernel);
  const std::string name = ptx::plain_name(kernel.name->text);
  if (setup.captured) {
    const capture::Capture& capture = setup.captured->index;
    if (capture.symbol != kernel.name->text || !takes_arguments(kernel, capture))
      throw Error("the captured arguments do not fit " + name);
    return;
  }
  if (setup.arguments.size() != wanted.size()) {
    throw_usage(name + " takes " + counted(wanted.size(), "argument", "arguments") + " (" +
                join(wanted, ", ") + "), not " + std::to_string(setup.arguments.size()) +
                "; give one --arg for each");
  }
  const ptx::Flow flow(unit, kernel);
  for (unsigned i = 0; i < wanted.size(); ++i) {
    const Fields& fields = setup.arguments[i];
    if (!fields.empty() && fits(fields, kernel.parameters[i], use_of(flow, kernel, i))) continue;
    const std::string given =
        fields.size() != 1 ? "a struct of " + std::to_string(layout_of(fields).back()) + " bytes"
                           : (fields[0].is_buffer ? "the buffer '" : "the scalar '") +
                                 printable(fields[0].text) + "'";
    throw_usage(join({"argument", std::to_string(i), "of", name, "is a", wanted[i] + ",", "not",
                      given + "; arguments are counted from 0"},
                     " "));
  }
  for (const auto* numbers : {&setup.read_only, &setup.unchecked}) {
    for (const unsigned number : *numbers) {
      const auto is_buffer = [](const Value& value) { return value.is_buffer; };
      if (number < wanted.size() &&
          std::any_of(setup.arguments[number].begin(), setup.arguments[number].end(), is_buffer))
        continue;
      throw_usage(name + " has no buffer as its argument " + std::to_string(number) +
                  "; arguments are counted from 0");
    }
  }
  for (const auto& [variable, value] : setup.variables)
    ptx::symbol_named(unit.variables, variable, "variable");
}

}  // namespace gcache::bench

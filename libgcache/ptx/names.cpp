#include "ptx/names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace gcache::ptx {
namespace {

constexpr std::size_t max_names_listed = 30;

std::string signature_of(std::string_view symbol) {
  std::string mangled(symbol);
  if (!symbol.starts_with("_Z")) return mangled;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(mangled.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return mangled;
  const std::string_view signature = text.get();
  return std::string(signature.substr(signature.starts_with("void ") ? 5 : 0));
}

std::string without_last_group(std::string text, char open, char close) {
  if (!text.ends_with(close)) return text;
  for (int depth = 0; !text.empty();) {
    depth += text.back() == close ? 1 : text.back() == open ? -1 : 0;
    text.pop_back();
    if (depth == 0) break;
  }
  return text;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

// Returns how loosely `name` matches the symbol: 0 for the symbol itself, 1 for its qualified name,
// 2 with namespaces left out, and SIZE_MAX for no match.
std::size_t distance_to(std::string_view symbol, const std::string& name) {
  if (symbol == name) return 0;
  const std::string wanted = without_spaces(name.substr(name.starts_with("::") ? 2 : 0));
  const std::string plain = without_spaces(plain_name(symbol));
  const std::array forms{without_spaces(signature_of(symbol)), plain,
                         without_last_group(plain, '<', '>')};
  if (is_any_of(wanted, forms)) return 1;
  const auto ends_with_name = [&](const std::string& form) {
    // C++ has no name for an anonymous namespace.
    return form.ends_with("::" + wanted) ||
           ("::" + replaced(form, "(anonymousnamespace)::", "")).ends_with("::" + wanted);
  };
  return std::ranges::any_of(forms, ends_with_name) ? 2 : SIZE_MAX;
}

std::string list_of(const std::vector<std::string_view>& symbols,
                    std::string (*name)(std::string_view)) {
  std::vector<std::string> names;
  for (const std::string_view symbol : symbols) {
    if (names.size() < max_names_listed) names.push_back(name(symbol));
  }
  const std::size_t more = symbols.size() - names.size();
  return join(names, ", ") + (more > 0 ? " and " + std::to_string(more) + " more" : "");
}

}  // namespace

std::string plain_name(std::string_view symbol) {
  return without_last_group(signature_of(symbol), '(', ')');
}

std::string short_name(std::string_view symbol) {
  std::string name = without_last_group(plain_name(symbol), '<', '>');
  // Numba's symbols end in tags.
  while (name.ends_with(']')) name = without_last_group(name, '[', ']');
  return std::string(identifier_at_start_of(name.substr(name.rfind(':') + 1)));
}

std::vector<std::string_view> symbols_named(const std::vector<std::string_view>& symbols,
                                            const std::string& name, const std::string& noun) {
  std::map<std::size_t, std::vector<std::string_view>> by_distance;
  for (const std::string_view symbol : symbols)
    by_distance[distance_to(symbol, name)].push_back(symbol);
  by_distance.erase(SIZE_MAX);
  if (by_distance.empty()) {
    const bool shows_parameters = contains(name, "(");
    throw_usage("there is no " + noun + " '" + printable(name) + "'; the code has " +
                (symbols.empty() ? "none"
                                 : list_of(symbols, shows_parameters ? signature_of : plain_name)));
  }
  return by_distance.begin()->second;
}

std::string_view symbol_named(const std::vector<std::string_view>& symbols, const std::string& name,
                              const std::string& noun) {
  const std::vector<std::string_view> nearest = symbols_named(symbols, name, noun);
  if (nearest.size() == 1) return nearest.front();
  throw_usage("'" + printable(name) + "' fits more than one " + noun + "; name one of " +
              list_of(nearest, signature_of));
}

std::vector<const Function*> kernels_named(const Unit& unit, const std::string& name) {
  std::map<std::size_t, std::vector<const Function*>> by_distance;
  for (const Function& function : unit.functions) {
    if (function.is_kernel)
      by_distance[distance_to(function.name->text, name)].push_back(&function);
  }
  by_distance.erase(SIZE_MAX);
  return by_distance.empty() ? std::vector<const Function*>() : by_distance.begin()->second;
}

const Function& kernel_named(const Unit& unit, const std::string& name,
                             const LoweredNames& lowered) {
  std::vector<std::string_view> kernels;
  for (const Function& function : unit.functions) {
    if (function.is_kernel) kernels.push_back(function.name->text);
  }
  if (name.empty() && kernels.size() != 1) {
    throw_usage(
        kernels.empty()
            ? "the code has no kernel; name a template with its arguments, as in 'scale<float>'"
            : "name one of the kernels " + list_of(kernels, plain_name));
  }
  if (name.empty()) return *unit.function_named(kernels.front());
  const auto known = lowered.find(name);
  return *unit.function_named(
      symbol_named(kernels, known == lowered.end() ? name : known->second, "kernel"));
}

}  // namespace gcache::ptx

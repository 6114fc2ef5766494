#include "compilers/command/options_file.hpp"

#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_options_file_bytes = 16 << 20;
constexpr std::size_t max_options_files = 64;
constexpr std::string_view spaces = " \t\r\n";

// Removes the first argument from `text`, and returns it without its quotes and escapes.
std::string take_arg(std::string_view& text, std::string_view quotes) {
  std::string arg;
  std::size_t at = std::min(text.find_first_not_of(spaces), text.size());
  for (char quote = 0; at < text.size() && (quote != 0 || spaces.find(text[at]) == spaces.npos);
       ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      arg += text[++at];
    } else if (quote != 0 ? text[at] == quote : quotes.find(text[at]) != quotes.npos) {
      quote = quote != 0 ? '\0' : text[at];
    } else {
      arg += text[at];
    }
  }
  text.remove_prefix(at);
  return arg;
}

}  // namespace

std::vector<std::string_view> raw_args_of(std::string_view text, std::string_view quotes) {
  std::vector<std::string_view> args;
  while (!text.empty()) {
    const std::string_view before = text;
    take_arg(text, quotes);
    args.push_back(before.substr(0, before.size() - text.size()));
  }
  return args;
}

std::vector<std::string> args_of(std::string_view text, std::string_view quotes) {
  std::vector<std::string> args;
  while (!text.empty()) {
    if (std::string arg = take_arg(text, quotes); !arg.empty()) args.push_back(std::move(arg));
  }
  return args;
}

std::string add_options_file(Command& command, const std::string& path) {
  if (!is_regular_file(path) || command.options_files.size() == max_options_files)
    throw Uncacheable(uncached::unsupported, "its options file " + path + " cannot be followed");
  command.options_files.push_back({path, read_file(path, max_options_file_bytes)});
  return command.options_files.back().text;
}

bool has_common_syntax(std::string_view text) {
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view letter = text.substr(at, 1);
    const bool is_space = contains(spaces, letter);
    if (static_cast<unsigned char>(text[at]) < ' ' && (!is_space || quote != 0)) return false;
    if (letter == "\\") {
      const std::string_view escapable = quote == 0 ? "\\\"' " : quote == '"' ? "\\\"" : "";
      if (++at == text.size() || !contains(escapable, text.substr(at, 1))) return false;
    } else if (quote == 0 && contains("\"'", letter)) {
      quote = text[at];
      // clang drops an empty argument, and gcc does not.
      if (text.substr(at + 1).starts_with(quote)) return false;
    } else if (text[at] == quote) {
      quote = 0;
    }
  }
  return quote == 0 && without_byte_order_mark(text) == text;
}

std::string rewritten_options(const Command& command, std::string_view text,
                              const ArgumentPaths::Rewrite& rewrite) {
  const std::string_view quotes = command.rule_style == Command::RuleStyle::nvcc ? "\"" : "\"'";
  std::string result;
  while (!text.empty()) {
    const std::string_view before = text;
    const std::string arg = take_arg(text, quotes);
    const std::string mapped = command.argument_paths.rewritten(arg, rewrite);
    if (mapped == arg) {
      result += before.substr(0, before.size() - text.size());
    } else if (mapped.find_first_of(" \t\"'\\") == mapped.npos) {
      result += " " + mapped;
    } else {
      result += " \"" + replaced(replaced(mapped, "\\", "\\\\"), "\"", "\\\"") + '"';
    }
  }
  return result;
}

}  // namespace gcache

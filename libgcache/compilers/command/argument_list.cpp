#include "compilers/command/argument_list.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "compilers/format.hpp"

namespace gcache {

bool is_plain_path(std::string_view path) {
  return !path.starts_with('-') && std::ranges::none_of(path, [](char letter) {
    return static_cast<unsigned char>(letter) < ' ' ||
           std::string_view("\"'`\\$#:;,*?%").find(letter) != std::string_view::npos;
  });
}

bool MacroFinder::defines_macro(std::string_view arg) {
  return std::exchange(macro_follows_, arg.ends_with("-D") || arg.ends_with("define-macro")) ||
         contains(arg.substr(0, arg.find('/')), "-D") || contains(arg, ",-D") ||
         contains(arg, "define-macro");
}

ArgumentList::ArgumentList(const Command& command)
    : prefixes_(command.prefixes), paths_(command.paths) {
  add(format::argument::compiler, command.program);
  if (!paths_.empty()) add_text(format::argument::flag, format::flag::portable);
  for (const auto& [name, value] : command.variables)
    add_text(format::argument::variable, std::string(name).append("=").append(value));
  for (const auto& [path, text] : command.generated_sources)
    add_text(format::argument::generated_source, to_hex(view(sha256(text))));
}

void ArgumentList::add(const std::string& role, std::string_view arg) {
  if (macros_.defines_macro(arg) || !contains(arg, "/")) return add_text(role, std::string(arg));
  const std::string seen = paths_.virtual_argument(arg);
  const std::vector<std::string_view> pieces = split(seen, ',');
  for (const std::string_view& piece : pieces) {
    add_piece(&piece == pieces.data() ? role : format::argument::after_comma, piece);
  }
}

void ArgumentList::add_piece(const std::string& role, std::string_view piece) {
  const std::string_view start = piece.substr(0, piece.find('/'));
  const std::string_view path = piece.substr(start.size());
  const std::size_t flag = start.find_first_not_of(" \t\r\n\"");
  // The path may end at a quote, or at the `=` of -ffile-prefix-map.
  auto enclosing = prefixes_.containing(path.substr(0, path.find_first_of("\"=")));
  if (enclosing.empty() && !contains(start, "=")) enclosing = prefixes_.containing(path);
  if ((flag != start.npos && start[flag] != '-') || enclosing.empty() ||
      enclosing.front()->is_virtual || contains(path.substr(1), enclosing.front()->path))
    return add_text(role, std::string(piece));
  arguments_.push_back({role, std::string(start), enclosing.front()->location_of(path)});
}

}  // namespace gcache

#include "compilers/nvcc/request.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gcache {
namespace {

// nvcc's shell commands and dependency files spell these in ways of their own.
bool is_plain_path(std::string_view path) {
  return !path.starts_with('-') && std::none_of(path.begin(), path.end(), [](char letter) {
    return static_cast<unsigned char>(letter) < ' ' ||
           std::string_view("\"'`\\$#:;,*?%").find(letter) != std::string_view::npos;
  });
}

class ArgumentList {
 public:
  explicit ArgumentList(const Roots& roots) : roots_(roots) {}

  void add_text(const std::string& role, std::string text) {
    arguments_.push_back({role, std::move(text), {}});
  }

  // The value of a macro stays text, as the code can do anything with it.
  void add(const std::string& role, std::string_view word) {
    const bool is_macro =
        std::exchange(macro_follows_, word.ends_with("-D") || word.ends_with("define-macro")) ||
        contains(word.substr(0, word.find('/')), "-D") || contains(word, ",-D") ||
        contains(word, "define-macro");
    if (is_macro || !contains(word, "/")) return add_text(role, std::string(word));
    const std::vector<std::string_view> pieces = split(word, ',');
    for (const std::string_view& piece : pieces) {
      add_piece(&piece == pieces.data() ? role : "part after a comma", piece);
    }
  }

  std::vector<Argument> take() { return std::move(arguments_); }

 private:
  void add_piece(const std::string& role, std::string_view piece) {
    const std::string_view start = piece.substr(0, piece.find('/'));
    const std::string_view path = piece.substr(start.size());
    const std::size_t flag = start.find_first_not_of(" \t\r\n\"");
    const Root* root = flag == start.npos || start[flag] == '-' ? root_at_start_of(path) : nullptr;
    if (root == nullptr || contains(path.substr(1), root->path))
      return add_text(role, std::string(piece));
    arguments_.push_back({role, std::string(start), root->place_of(path)});
  }

  // It may end at a quote, or at the `=` of -ffile-prefix-map.
  [[nodiscard]] const Root* root_at_start_of(std::string_view text) const {
    const auto holders = roots_.holding(text.substr(0, text.find_first_of("\"=")));
    return holders.empty() ? nullptr : holders.front();
  }

  const Roots& roots_;
  std::vector<Argument> arguments_;
  bool macro_follows_ = false;
};

// A hit writes there itself, and says so if the outputs depend on the name.
bool is_free_name(const NvccCommand& command, const NvccOption& option) {
  const bool is_in_force = (option.name == "-o" && option.value == command.output) ||
                           (option.name == "-MF" && option.value == command.dependency_file);
  return is_in_force && command.output_folder.empty() && is_plain_path(option.value);
}

// CMake quotes a path only if it has a space, so that differs from one checkout to another.
std::string without_path_quotes(std::string_view word) {
  std::string bare(word);
  std::erase(bare, '"');
  const std::string_view start = word.substr(0, word.find('/'));
  const bool is_path = is_any_of(
      start.substr(std::min(start.find_first_not_of(" \t\r\n"), start.size())), {"\"", "-I\""});
  const bool is_simple = word.ends_with('"') && bare.size() + 2 == word.size() &&
                         is_plain_path(word.substr(start.size(), word.size() - start.size() - 1));
  return is_path && is_simple ? bare : std::string(word);
}

void add_option(ArgumentList& list, const NvccCommand& command, const NvccOption& option) {
  const std::string start = std::string(option.name) + "=";
  const std::string_view value = option.value;
  if (is_free_name(command, option)) {
    list.add_text("option",
                  start + "*" + std::string(base_name(value).substr(stem_of(value).size())));
  } else if (is_any_of(option.name, {"-Xcompiler", "-Xptxas"}) &&
             value.find_first_of("\"'\\ ") == value.npos) {
    for (const std::string_view item : split(value, ','))
      list.add("option", start + std::string(item));
  } else {
    list.add("option", start + std::string(value));
  }
}

}  // namespace

Roots roots_of(const NvccCommand& command, const std::string& base_folder) {
  Roots roots;
  const std::string_view bin = folder_of(command.program);
  if (bin.ends_with("/bin/") && is_plain_path(bin))
    roots.add("toolkit", bin.substr(0, bin.size() - 5), true);
  if (is_plain_path(base_folder)) roots.add("base folder", base_folder);
  return roots;
}

Request request_of(const NvccCommand& command, const Roots& roots) {
  ArgumentList list(roots);
  list.add("compiler", command.program);
  for (std::size_t i = 0; i < command.words.size();) {
    const NvccOption option = option_at(command.words, i);
    if (option.word_count > 0) {
      add_option(list, command, option);
    } else {
      list.add(command.words[i].starts_with('-') ? "option" : "input", command.words[i]);
    }
    i += std::max<std::size_t>(option.word_count, 1);
  }
  for (const NvccCommand::OptionsFile& file : command.options_files) {
    list.add("options file", file.path);
    for (const std::string_view word : raw_words_of(file.text))
      list.add("option from a file", without_path_quotes(word));
  }
  const auto dotted =
      std::find_if(command.operands.begin(), command.operands.end(),
                   [](const std::string& word) { return contains(base_name(word), "."); });
  const std::string& source = dotted != command.operands.end() ? *dotted : command.operands.back();
  return {
      {"nvcc", std::string(base_name(source).substr(0, 255)), command.archs}, {}, list.take(), {}};
}

}  // namespace gcache

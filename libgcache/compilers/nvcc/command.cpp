#include "compilers/nvcc/command.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_options_file_bytes = 16 << 20;
constexpr std::size_t max_options_files = 64;
constexpr std::string_view spaces = " \t\r\n";

// Those whose value matters here, or might pass for a flag or an operand. Each short name is
// followed by its long one.
constexpr std::string_view options_with_values =
    "-o --output-file -odir --output-directory -MF --dependency-output -MT "
    "--dependency-target-name "
    "-keep-dir --keep-dir -optf --options-file -Xcompiler --compiler-options -Xptxas "
    "--ptxas-options "
    "-Xnvlink --nvlink-options -Xlinker --linker-options -Xfatbin --fatbin-options "
    "-Xcudafe --cudafe-options -Xcicc --cicc-options -I --include-path -isystem --system-include "
    "-include --pre-include -D --define-macro -U --undefine-macro -L --library-path -l --library "
    "-ccbin --compiler-bindir -x --x -arch --gpu-architecture -code --gpu-code "
    "-gencode --generate-code -std --std -rdc --relocatable-device-code -t --threads "
    "-maxrregcount --maxrregcount -Werror --Werror -diag-suppress --diag-suppress";

std::string unquoted(std::string_view raw) {
  std::string word;
  for (std::size_t i = raw.find_first_not_of(spaces); i < raw.size(); ++i) {
    if (raw[i] == '\\' && i + 1 < raw.size()) {
      word += raw[++i];
    } else if (raw[i] != '"') {
      word += raw[i];
    }
  }
  return word;
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view raw : raw_words_of(text)) {
    if (std::string word = unquoted(raw); !word.empty()) words.push_back(std::move(word));
  }
  return words;
}

class CommandReader {
 public:
  explicit CommandReader(NvccCommand& command) : command_(command) {}

  void read(const std::vector<std::string>& words) {
    command_.all_words.insert(command_.all_words.end(), words.begin(), words.end());
    for (std::size_t i = 0; i < words.size();) {
      const NvccOption option = option_at(words, i);
      if (option.word_count > 0) {
        read_option(option);
      } else if (words[i].starts_with('-')) {
        read_flag(words[i]);
      } else {
        command_.operands.push_back(words[i]);
      }
      i += std::max<std::size_t>(option.word_count, 1);
    }
  }

  [[nodiscard]] std::string archs() const {
    return archs_.empty() ? "default" : join({archs_.begin(), archs_.end()}, ",").substr(0, 1000);
  }

 private:
  void read_option(const NvccOption& option) {
    const std::string_view name = option.name;
    if (name == "-o") command_.output = option.value;
    if (name == "-odir") command_.output_folder = option.value;
    if (name == "-MF") command_.dependency_file = option.value;
    if (name == "-MT") command_.names_target = true;
    if (name == "-keep-dir") command_.keep_folder = option.value;
    if (name == "-arch" || name == "-code") read_archs(option.value);
    if (const std::size_t code = option.value.find("code=");
        name == "-gencode" && code != name.npos)
      read_archs(option.value.substr(code + 5));
    if (name != "-optf") return;
    for (const std::string_view path : split(option.value, ','))
      read_options_file(std::string(path));
  }

  void read_archs(std::string_view list) {
    for (std::string_view arch : split(list, ',')) {
      arch = arch.substr(std::min(arch.find_first_not_of("[\"\\"), arch.size()));
      arch = identifier_at_start_of(arch);
      if (!arch.empty() && arch != "arch") archs_.emplace(arch);
    }
  }

  void read_options_file(const std::string& path) {
    const auto stamp = stamp_of(path);
    if (!stamp || !stamp->is_file() || command_.options_files.size() == max_options_files) {
      throw Uncacheable(uncached::unsupported, "its options file " + path + " cannot be followed");
    }
    const std::string text = read_file(path, max_options_file_bytes);
    command_.options_files.push_back({path, text});
    read(words_of(text));
  }

  void read_flag(std::string_view flag) {
    const auto is = [&](std::initializer_list<std::string_view> names) {
      return is_any_of(flag, names);
    };
    if (is({"-", "-run", "--run", "-v", "--verbose", "-dryrun", "--dryrun", "-V", "--version", "-h",
            "--help", "-clean", "--clean-targets", "-time", "--time"})) {
      throw Uncacheable(uncached::unsupported, "it has " + std::string(flag));
    }
    if (is({"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"}))
      command_.endings.emplace_back(".o");
    for (const std::string kind : {"ptx", "cubin", "fatbin", "ltoir"}) {
      if (is({"-" + kind, "--" + kind})) command_.endings.push_back("." + kind);
    }
    if (is({"-optix-ir", "--optix-ir"})) command_.endings.emplace_back(".optixir");
    command_.links_device_code |= is({"-dlink", "--device-link"});
    command_.only_preprocesses |= is({"-E", "--preprocess"});
    command_.only_lists_dependencies |=
        is({"-M", "--generate-dependencies", "-MM", "--generate-nonsystem-dependencies"});
    command_.also_lists_dependencies |= is({"-MD", "--generate-dependencies-with-compile", "-MMD",
                                            "--generate-nonsystem-dependencies-with-compile"});
    command_.keeps |= is({"-keep", "--keep", "-save-temps", "--save-temps"});
  }

  NvccCommand& command_;
  std::set<std::string> archs_;
};

}  // namespace

NvccCommand::NvccCommand(std::string path, std::vector<std::string> arguments)
    : program(std::move(path)), words(std::move(arguments)) {
  CommandReader reader(*this);
  reader.read(words_of(setting("NVCC_PREPEND_FLAGS").value_or("")));
  reader.read(words);
  reader.read(words_of(setting("NVCC_APPEND_FLAGS").value_or("")));
  archs = reader.archs();
  if (links_device_code && endings.empty()) endings.emplace_back(".o");
  if (operands.empty()) throw Uncacheable(uncached::unsupported, "it has no input");
  if (endings.empty() && !only_preprocesses && !only_lists_dependencies) {
    throw Uncacheable(uncached::unsupported, "it links");
  }
}

bool NvccCommand::mentions(std::initializer_list<std::string_view> parts) const {
  return std::any_of(all_words.begin(), all_words.end(), [&](const std::string& word) {
    return std::any_of(parts.begin(), parts.end(),
                       [&](std::string_view part) { return contains(word, part); });
  });
}

NvccOption option_at(const std::vector<std::string>& words, std::size_t index) {
  static const std::vector<std::string_view> names = split(options_with_values, ' ');
  const std::string_view word = words[index];
  const std::string_view given = word.substr(0, word.find('='));
  const auto position =
      static_cast<std::size_t>(std::find(names.begin(), names.end(), given) - names.begin());
  if (position == names.size()) return {};
  const std::string_view name = names[position - position % 2];
  if (given != word) return {name, word.substr(given.size() + 1), 1};
  return index + 1 < words.size() ? NvccOption{name, words[index + 1], 2} : NvccOption{};
}

std::vector<std::string_view> raw_words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    std::size_t end = std::min(text.find_first_not_of(spaces), text.size());
    for (bool quoted = false;
         end < text.size() && (quoted || spaces.find(text[end]) == spaces.npos); ++end) {
      if (text[end] == '"') quoted = !quoted;
      if (text[end] == '\\' && end + 1 < text.size()) ++end;
    }
    words.push_back(text.substr(0, end));
    text.remove_prefix(end);
  }
  return words;
}

}  // namespace gcache

// Parses nvcc's command line, its options files, and the flags in its environment. This is the
// dialect of nvcc; see command/command.hpp.
#include <algorithm>
#include <set>
#include <span>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"
#include "compilers/command/argument_list.hpp"
#include "compilers/command/command.hpp"
#include "compilers/command/directories.hpp"
#include "compilers/command/options_file.hpp"
#include "compilers/command/trace.hpp"
#include "compilers/format.hpp"

namespace gcache {
namespace {

// The options whose value matters here, or could be mistaken for a flag or an operand. Each short
// name is followed by its long one.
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
// These take a value too, but are in the key as they were spelled.
constexpr std::string_view spelled_options =
    "-diag-error --diag-error -diag-warn --diag-warn -O --optimize -Ofc --Ofast-compile -dopt "
    "--dopt -m --machine "
    "-cudart --cudart -cudadevrt --cudadevrt -ldir --libdevice-directory -target-dir "
    "--target-directory "
    "-arbin --archiver-binary -Xarchive --archive-options -opt-info --optimization-info -e "
    "--entries "
    "-ftemplate-depth --ftemplate-depth -ftemplate-backtrace-limit --ftemplate-backtrace-limit "
    "-ftz --ftz -prec-div --prec-div -prec-sqrt --prec-sqrt -fmad --fmad -default-stream "
    "--default-stream "
    "-split-compile --split-compile -split-compile-extended --split-compile-extended "
    "-compress-mode --compress-mode -frandom-seed --frandom-seed -sanitize --sanitize "
    "-fdevice-sanitize --fdevice-sanitize -device-stack-protector --device-stack-protector "
    "-apply-controls --apply-controls -fmax-errors --fmax-errors -stdlib --stdlib "
    "-tile-preview --tile-preview -Xtileiras --tileiras-options -Xnvprune --nvprune-options";

// One argument, or an option with the value that follows it after a space or an `=`.
struct NvccArgument {
  std::string_view option;  // its short name; empty if it is not one of those above
  std::string_view value;
  std::span<const std::string> words;  // the one or two arguments that it consists of
};

bool is_for_linker(const NvccArgument& arg) {
  if (!arg.option.empty()) return is_any_of(arg.option, {"-o", "-l", "-L", "-Xlinker", "-Xnvlink"});
  return is_any_of(arg.value, {"-link", "--link", "-lib", "--lib", "-shared", "--shared"}) ||
         arg.value.starts_with("-L") ||
         (arg.value.starts_with("-l") &&
          !starts_with_any(arg.value, {"-lineinfo", "-lto", "-ldir"}));
}

std::vector<NvccArgument> pair_up(const std::vector<std::string>& args) {
  static const std::string all_options =
      std::string(options_with_values).append(" ").append(spelled_options);
  static const std::vector<std::string_view> names = split(all_options, ' ');
  std::vector<NvccArgument> paired;
  for (auto arg = args.begin(); arg != args.end(); ++arg) {
    const std::string_view whole = *arg;
    const std::string_view given = whole.substr(0, whole.find('='));
    const auto name = std::ranges::find(names, given);
    if (name == names.end() || (given == whole && arg + 1 == args.end())) {
      paired.push_back({{}, whole, {arg, 1}});
    } else {
      const std::span words(arg, given == whole ? 2 : 1);
      paired.push_back({*(name - (name - names.begin()) % 2),
                        given == whole ? std::string_view(*++arg) : whole.substr(given.size() + 1),
                        words});
    }
  }
  return paired;
}

// CMake quotes a path only if it has a space, so the quotes differ from one checkout to another and
// have to stay out of the key.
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

class NvccReader {
 public:
  explicit NvccReader(const Invocation& invocation) : command_(invocation) {}

  std::optional<Command> read_all() {
    read(args_of(get_env("NVCC_PREPEND_FLAGS").value_or("")));
    read(command_.args);
    read(args_of(get_env("NVCC_APPEND_FLAGS").value_or("")));
    if (links_device_code_ && extensions_.empty()) extensions_.emplace_back(".o");
    if (is_query_ || (command_.operands.empty() && !reads_standard_input_)) return std::nullopt;
    if (!refusal_.empty()) throw Uncacheable(uncached::unsupported, "it has " + refusal_);
    if (extensions_.empty() && command_.standard_output == Command::StandardOutput::messages) {
      if (!split_off_compiles()) throw Uncacheable(uncached::unsupported, "it links");
      return std::move(command_);
    }
    command_.has_stages = !extensions_.empty() && !links_device_code_;
    const std::string_view bin = directory_of(command_.program);
    choose_prefixes(command_, bin.ends_with("/bin/") ? bin.substr(0, bin.size() - 5) : "");
    add_request();
    add_outputs();
    return std::move(command_);
  }

 private:
  void read(const std::vector<std::string>& args) {
    command_.all_args.insert(command_.all_args.end(), args.begin(), args.end());
    for (const auto& [option, value, words] : pair_up(args)) {
      if (!option.empty()) {
        read_option(option, value);
      } else if (value.starts_with('-')) {
        read_flag(value);
      } else {
        command_.operands.emplace_back(value);
      }
    }
  }

  void read_option(std::string_view name, std::string_view value) {
    if (name == "-o") command_.output = value;
    if (name == "-x") language_ = value;
    if (name == "-odir") output_directory_ = value;
    if (name == "-MF") rule_file_ = value;
    if (name == "-MT") command_.names_make_target = true;
    if (name == "-keep-dir") keep_directory_ = value;
    if (name == "-rdc" && value != "false") command_.is_relocatable = true;
    if (name == "-arch" || name == "-code") read_archs(value);
    if (const std::size_t code = value.find("code="); name == "-gencode" && code != value.npos)
      read_archs(value.substr(code + 5));
    if (name != "-optf") return;
    for (const std::string_view path : split(value, ','))
      read(args_of(add_options_file(command_, std::string(path))));
  }

  void read_archs(std::string_view list) {
    for (std::string_view arch : split(list, ',')) {
      arch = arch.substr(std::min(arch.find_first_not_of("[\"\\"), arch.size()));
      arch = identifier_at_start_of(arch);
      if (!arch.empty() && arch != "arch") archs_.emplace(arch);
    }
  }

  void read_flag(std::string_view flag) {
    const auto is = [&](Choices names) { return is_any_of(flag, names); };
    is_query_ |= is({"-V", "--version", "-h", "--help"});
    reads_standard_input_ |= flag == "-";
    if (is({"-", "-run", "--run", "-v", "--verbose", "-v2", "--verbose2", "-dryrun", "--dryrun",
            "-clean", "--clean-targets", "-cuda", "--cuda"}) ||
        is_any_of(flag.substr(0, flag.find('=')), {"-time", "--time"}))
      refusal_ = flag;
    if (is({"-c", "--compile", "-dc", "--device-c", "-dw", "--device-w"}))
      extensions_.emplace_back(".o");
    for (const std::string kind : {"ptx", "cubin", "fatbin", "ltoir"}) {
      if (is({"-" + kind, "--" + kind})) extensions_.push_back("." + kind);
    }
    if (is({"-optix-ir", "--optix-ir"})) extensions_.emplace_back(".optixir");
    if (is({"-tilecubin", "--tilecubin"})) extensions_.emplace_back(".tile.cubin");
    if (is({"-tilefatbin", "--tilefatbin"})) extensions_.emplace_back(".tile.fatbin");
    if (is({"-tilebc", "--tilebc"})) extensions_.emplace_back(".tilebc");
    if (is({"-E", "--preprocess"}) && !only_writes_rule())
      command_.standard_output = Command::StandardOutput::data;
    if (is({"-M", "--generate-dependencies", "-MM", "--generate-nonsystem-dependencies"}))
      command_.standard_output = Command::StandardOutput::make_rule;
    command_.is_relocatable |= is({"-dc", "--device-c"});
    links_device_code_ |= is({"-dlink", "--device-link"});
    also_writes_rule_ |= is({"-MD", "--generate-dependencies-with-compile", "-MMD",
                             "--generate-nonsystem-dependencies-with-compile"});
    keeps_intermediates_ |= is({"-keep", "--keep", "-save-temps", "--save-temps"});
  }

  [[nodiscard]] bool only_writes_rule() const {
    return command_.standard_output == Command::StandardOutput::make_rule;
  }

  // Lets the sources of a command that links be compiled one by one. Returns false if it has none,
  // or if that would change what the command writes.
  bool split_off_compiles() {
    if (also_writes_rule_ || keeps_intermediates_ || !output_directory_.empty() ||
        names_files_after_output(command_))
      return false;
    Command::Link& link = command_.link.emplace();
    link.dry_run_flag = "--dryrun";
    link.link_marks = {"--start-group", " cr \""};
    for (const NvccArgument& arg : pair_up(command_.args)) {
      const bool is_operand = arg.option.empty() && !arg.value.starts_with('-');
      if (is_operand &&
          (!language_.empty() || ends_with_any(arg.value, {".cu", ".c", ".cc", ".cpp", ".cxx"})))
        link.sources.push_back(link.args.size());
      if (arg.option != "-x") link.args.insert(link.args.end(), arg.words.begin(), arg.words.end());
      if (!is_operand && !is_for_linker(arg))
        link.compile_args.insert(link.compile_args.end(), arg.words.begin(), arg.words.end());
    }
    // An option that comes from elsewhere cannot be kept from either command.
    const auto counts = [](const std::vector<std::string>& args) {
      return std::ranges::count_if(pair_up(args), [](const NvccArgument& arg) {
        return is_any_of(arg.option, {"-x", "-o"}) ||
               (arg.option.empty() && !arg.value.starts_with('-'));
      });
    };
    return !link.sources.empty() && counts(command_.args) == counts(command_.all_args);
  }

  void add_request() {
    ArgumentList list(command_);
    const std::vector<std::string_view> spelled = split(spelled_options, ' ');
    for (const auto& [option, value, words] : pair_up(command_.args)) {
      if (option.empty() || is_any_of(option, spelled)) {
        for (const std::string& word : words)
          list.add(word.starts_with('-') ? format::argument::option : format::argument::input,
                   word);
      } else {
        add_option(list, option, value);
      }
    }
    for (const Command::OptionsFile& file : command_.options_files) {
      list.add(format::argument::options_file, file.path);
      for (const std::string_view word : raw_args_of(file.text))
        list.add(format::argument::option_from_file, without_path_quotes(word));
    }
    const std::vector<std::string>& operands = command_.operands;
    const auto dotted = std::ranges::find_if(
        operands, [](const std::string& word) { return contains(base_name(word), "."); });
    command_.source = dotted != operands.end() ? *dotted : operands.back();
    const std::string archs =
        archs_.empty() ? "default" : join({archs_.begin(), archs_.end()}, ",");
    command_.request.label = {"nvcc", std::string(base_name(command_.source).substr(0, 255)),
                              archs.substr(0, 1000)};
    command_.request.arguments = list.take();
  }

  void add_option(ArgumentList& list, std::string_view name, std::string_view value) const {
    const std::string start = std::string(name) + "=";
    const bool names_output =
        (name == "-o" && value == command_.output) || (name == "-MF" && value == rule_file_);
    if (names_output && output_directory_.empty() && is_plain_path(value)) {
      // Only the extension counts, as a hit writes to whatever path its own command names.
      list.add_text(format::argument::option,
                    start + "*" + std::string(base_name(value).substr(stem_of(value).size())));
    } else if (is_any_of(name, {"-Xcompiler", "-Xptxas"}) &&
               value.find_first_of("\"'\\ ") == value.npos) {
      for (const std::string_view item : split(value, ','))
        list.add(format::argument::option, start + std::string(item));
    } else {
      list.add(format::argument::option, start + std::string(value));
    }
  }

  void add_outputs() {
    using namespace format;
    std::vector<Command::OutputFile>& outputs = command_.outputs;
    std::vector<std::string> stems;
    for (const std::string& operand : command_.operands) stems.emplace_back(stem_of(operand));
    if (links_device_code_) stems = {"a_dlink"};
    if ((also_writes_rule_ || only_writes_rule()) && !rule_file_.empty())
      outputs.push_back({role::make_rule, "", rule_file_});
    const bool names_own_rule = also_writes_rule_ && rule_file_.empty();
    if (command_.output.empty()) {
      for (const std::string& stem : stems) {
        for (const std::string& extension : extensions_)
          outputs.push_back(
              {role::file, stem + extension, path_in(output_directory_, stem + extension)});
        if (names_own_rule)
          outputs.push_back(
              {role::make_rule, stem + ".d", path_in(output_directory_, stem + ".d")});
      }
    } else {
      const std::string path = path_in(output_directory_, command_.output);
      outputs.push_back({only_writes_rule() ? role::make_rule : role::file, named_output, path});
      stems.emplace_back(stem_of(path));
      if (names_own_rule)
        outputs.push_back(
            {role::make_rule, "", std::string(directory_of(path)) + stems.back() + ".d"});
    }
    add_split_debug_information(command_);
    if (keeps_intermediates_) add_intermediates(std::move(stems));
  }

  // Only names that nvcc could choose are accepted, so that a hit cannot overwrite a source or a
  // Makefile.
  void add_intermediates(std::vector<std::string> stems) {
    command_.intermediate_path = [stems = std::move(stems), operands = command_.operands,
                                  directory = keep_directory_](const std::string& name) {
      const auto has_stem = [&](const std::string& stem) { return name.starts_with(stem); };
      const auto is_operand = [&](const std::string& path) { return base_name(path) == name; };
      const bool is_nvcc_name =
          std::ranges::any_of(stems, has_stem) && std::ranges::none_of(operands, is_operand) &&
          ends_with_any(name, {".ii", ".i", ".cudafe1.cpp", ".cudafe1.c", ".cudafe1.gpu", ".stub.c",
                               ".module_id", ".ptx", ".cubin", ".fatbin", ".fatbin.c", ".reg.c",
                               ".ltoir", ".optixir", ".o"});
      return is_nvcc_name ? std::optional(path_in(directory, name)) : std::nullopt;
    };
  }

  Command command_;
  std::set<std::string> archs_;
  // The file name extensions of the outputs, for a command without -o.
  std::vector<std::string> extensions_;
  std::string output_directory_;
  std::string rule_file_;
  std::string keep_directory_;
  std::string language_;
  // The option, if any, with which the command cannot be cached.
  std::string refusal_;
  bool is_query_ = false;
  bool reads_standard_input_ = false;
  bool links_device_code_ = false;
  bool also_writes_rule_ = false;
  bool keeps_intermediates_ = false;
};

}  // namespace

std::optional<Command> read_nvcc_command(const Invocation& invocation) {
  return NvccReader(invocation).read_all();
}

}  // namespace gcache

// Parses the command lines of gcc and clang, which differ little. These are their dialects; see
// command/command.hpp.
#include <algorithm>
#include <set>
#include <span>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"
#include "compilers/command/argument_list.hpp"
#include "compilers/command/directories.hpp"
#include "compilers/command/options_file.hpp"
#include "compilers/command/trace.hpp"
#include "compilers/format.hpp"

namespace gcache {
namespace {

// The options whose value may be the next argument. These first ones can also be joined to it.
constexpr std::string_view joinable_options =
    "-o -x -D -U -I -MF -MT -MQ -isystem -iquote -idirafter";
constexpr std::string_view separate_options =
    "-include -imacros -include-pch -iprefix -iwithprefix -iwithprefixbefore -isysroot -imultilib "
    "-cxx-isystem -ivfsoverlay --sysroot -target -gcc-toolchain -arch --param -mllvm -Xclang "
    "-Xassembler -Xpreprocessor -Xlinker -Xarch_host -Xarch_device -Xcuda-ptxas -Xcuda-fatbinary "
    "-A -B -L -l -T -u -z -e -MJ -aux-info -dumpbase -dumpbase-ext -dumpdir -wrapper "
    "--serialize-diagnostics";

// One argument, or an option with its value.
struct GccArgument {
  std::string_view option;  // empty if it is not one of those above
  std::string_view value;
  std::span<const std::string> words;

  [[nodiscard]] bool is_operand() const { return option.empty() && !value.starts_with('-'); }
  [[nodiscard]] bool is_flag(Choices flags) const {
    return option.empty() && is_any_of(value, flags);
  }
};

std::vector<GccArgument> pair_gcc_args(const std::vector<std::string>& args) {
  static const std::vector<std::string_view> joinable = split(joinable_options, ' ');
  static const std::vector<std::string_view> separate = split(separate_options, ' ');
  std::vector<GccArgument> paired;
  for (auto arg = args.begin(); arg != args.end(); ++arg) {
    const std::string_view whole = *arg;
    const auto joined = std::ranges::find_if(
        joinable, [&](std::string_view name) { return whole.starts_with(name); });
    if ((is_any_of(whole, joinable) || is_any_of(whole, separate)) && arg + 1 != args.end()) {
      paired.push_back({whole, *(arg + 1), {arg, 2}});
      ++arg;
    } else if (joined != joinable.end()) {
      paired.push_back({*joined, whole.substr(joined->size()), {arg, 1}});
    } else {
      paired.push_back({{}, whole, {arg, 1}});
    }
  }
  return paired;
}

class GccReader {
 public:
  GccReader(const Invocation& invocation, bool is_clang)
      : command_(invocation), is_clang_(is_clang) {
    expand(command_.args);
    args_ = pair_gcc_args(command_.all_args);
  }

  std::optional<Command> read_all() {
    for (const GccArgument& arg : args_) read(arg);
    if ((command_.operands.empty() && !has({"-"})) ||
        has_start({"--version", "--help", "-dumpversion", "-dumpmachine", "-print-"}))
      return std::nullopt;
    // A link of objects is no compile.
    if (!has_source_ && !has({"-c", "-S", "-"})) return std::nullopt;
    refuse_what_is_not_cached();
    command_.rule_style = is_clang_ ? Command::RuleStyle::clang : Command::RuleStyle::gcc;
    // clang checks the dates of the headers that a precompiled one was made from.
    command_.records_dates =
        is_clang_ && (makes_header_ || mentions(command_, "-include-pch") ||
                      has_start({"-fmodule"}) || includes_precompiled_header());
    command_.is_relocatable = has({"-fgpu-rdc", "-fcuda-rdc"});
    command_.is_opaque = is_cuda_ || makes_header_ || has_start({"-fprofile-", "-fauto-profile"});
    // Another clang, which may not run under gcache, has to find the headers again.
    command_.records_real_paths = is_clang_ && makes_header_;
    choose_prefixes(command_);
    add_outputs();
    add_request();
    if (can_preprocess()) add_preprocessing();
    return std::move(command_);
  }

 private:
  void expand(const std::vector<std::string>& args) {
    for (const std::string& arg : args) {
      if (arg.starts_with('@')) {
        expand(args_of(add_options_file(command_, arg.substr(1)), "\"'"));
      } else {
        command_.all_args.push_back(arg);
      }
    }
  }

  void read(const GccArgument& arg) {
    if (arg.option == "-o") command_.output = arg.value;
    if (arg.option == "-x") language_ = arg.value == "none" ? "" : arg.value;
    if (arg.option == "-MF") rule_file_ = arg.value;
    if (arg.option == "-MT" || arg.option == "-MQ") command_.names_make_target = true;
    if (!arg.is_operand()) return;
    const std::string_view path = command_.operands.emplace_back(arg.value);
    const auto is = [&](Choices languages, Choices endings) {
      return language_.empty() ? ends_with_any(path, endings) : is_any_of(language_, languages);
    };
    makes_header_ |= is({"c-header", "c++-header"}, {".h", ".hh", ".hpp", ".hxx", ".H"});
    is_cuda_ |= is({"cuda"}, {".cu"});
    is_c_or_cpp_ = is({"c", "c++"}, {".c", ".cc", ".cpp", ".cxx", ".c++", ".C"});
    has_source_ |= is_c_or_cpp_ || is_cuda_ || makes_header_;
  }

  [[nodiscard]] bool has(Choices flags) const {
    return std::ranges::any_of(args_, [&](const GccArgument& arg) { return arg.is_flag(flags); });
  }
  [[nodiscard]] bool has_start(Choices starts) const {
    return std::ranges::any_of(
        command_.all_args, [&](const std::string& arg) { return starts_with_any(arg, starts); });
  }
  [[nodiscard]] bool includes_precompiled_header() const {
    return std::ranges::any_of(args_, [](const GccArgument& arg) {
      return arg.option == "-include" && (stamp_of(std::string(arg.value) + ".pch") ||
                                          stamp_of(std::string(arg.value) + ".gch"));
    });
  }
  [[nodiscard]] bool writes_rule() const { return has({"-MD", "-MMD"}); }

  void refuse_what_is_not_cached() const {
    if (has({"-E", "-M", "-MM"})) throw Uncacheable(uncached::unsupported, "it only preprocesses");
    for (const GccArgument& arg : args_) {
      // Some of these print timings. With the others, the compiler names a file after the moment,
      // or removes the coverage data of an earlier build.
      if (arg.is_flag({"-", "-v", "-###", "-Q", "-fsyntax-only", "--coverage", "-coverage",
                       "-ftest-coverage", "-fprofile-arcs"}) ||
          (arg.option.empty() &&
           starts_with_any(arg.value, {"-ftime-", "-fmem-report", "-time", "-save-temps"})))
        throw Uncacheable(uncached::unsupported, "it has " + std::string(arg.value));
    }
    if (!has({"-c", "-S"}) && !makes_header_) throw Uncacheable(uncached::unsupported, "it links");
  }

  void add_outputs() {
    using namespace format;
    std::vector<Command::OutputFile>& outputs = command_.outputs;
    if (!command_.output.empty()) outputs.push_back({role::file, named_output, command_.output});
    for (const std::string& operand : command_.operands) {
      const std::string name = stem_of(operand) + (has({"-S"}) ? ".s" : ".o");
      if (command_.output.empty())
        outputs.push_back({role::file, name, makes_header_ ? operand + ".gch" : name});
    }
    if (writes_rule() && !rule_file_.empty()) outputs.push_back({role::make_rule, "", rule_file_});
    for (const Command::OutputFile& file : std::vector(outputs)) {
      if (writes_rule() && rule_file_.empty())
        outputs.push_back({role::make_rule, file.name,
                           std::string(directory_of(file.path)) + stem_of(file.path) + ".d"});
    }
    // The makefiles of Linux and of Automake ask for the rule in this way.
    for (const std::string& arg : command_.all_args) {
      if (starts_with_any(arg, {"-Wp,-MD,", "-Wp,-MMD,"}))
        outputs.push_back({role::make_rule, "-Wp", std::string(split(arg, ',').at(2))});
    }
    add_split_debug_information(command_);
  }

  // Returns the form in which an argument is in a key. Of the name of an output, only the extension
  // counts, as a hit writes to whatever path its own command names.
  [[nodiscard]] std::vector<std::string> key_words(const GccArgument& arg) const {
    const bool is_target = writes_rule() && !command_.names_make_target;
    const bool names_output = (arg.option == "-o" && !is_target && arg.value == command_.output) ||
                              (arg.option == "-MF" && arg.value == rule_file_);
    if (!names_output || !is_plain_path(arg.value) ||
        has_start({"-frecord-", "-grecord-command-line"}))
      return {arg.words.begin(), arg.words.end()};
    return {std::string(arg.option) + "=*" +
            std::string(base_name(arg.value).substr(stem_of(arg.value).size()))};
  }

  void add_request() {
    ArgumentList list(command_);
    std::set<std::string> archs;
    for (const GccArgument& arg : args_) {
      for (const std::string& word : key_words(arg))
        list.add(arg.is_operand() ? format::argument::input : format::argument::option, word);
      if (starts_with_any(arg.value, {"--cuda-gpu-arch=", "--offload-arch="}))
        archs.emplace(arg.value.substr(arg.value.find('=') + 1));
    }
    command_.source = command_.operands.front();
    command_.request.label = {is_clang_ ? "clang" : "gcc",
                              std::string(base_name(command_.source).substr(0, 255)),
                              join({archs.begin(), archs.end()}, ",").substr(0, 1000)};
    command_.request.arguments = list.take();
  }

  // With these options the result depends on the preprocessor's own options or on any comment, or
  // the preprocessed text does not show all that is compiled.
  [[nodiscard]] bool can_preprocess() const {
    return command_.operands.size() == 1 && is_c_or_cpp_ && !command_.records_dates &&
           !has_start({"-frecord-", "-grecord-command-line", "-fplugin", "-fmodule",
                       "-fpreprocessed", "-fdirectives-only", "-traditional", "-MJ"});
  }

  // Returns the macros that one argument defines or undefines, and that no other mentions.
  [[nodiscard]] std::set<std::string> macros_named_once() const {
    std::set<std::string> names;
    for (const GccArgument& arg : args_) {
      const std::string_view name = identifier_at_start_of(arg.value);
      const auto has_name = [&](const GccArgument& other) { return contains(other.value, name); };
      if (is_any_of(arg.option, {"-D", "-U"}) && std::ranges::count_if(args_, has_name) == 1)
        names.emplace(name);
    }
    return names;
  }

  void add_preprocessing() {
    Command::Preprocessing& plan = command_.preprocessing.emplace(Command::Preprocessing());
    for (const GccArgument& arg : args_) {
      if (arg.option != "-o" && !arg.is_flag({"-c", "-S"}))
        plan.args.insert(plan.args.end(), arg.words.begin(), arg.words.end());
      if (is_any_of(arg.option, {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter"})) continue;
      for (std::string& word : key_words(arg)) plan.other_args.push_back(std::move(word));
    }
    const bool records_macros = has({"-g3", "-ggdb3", "-fdebug-macro"});
    plan.args.insert(plan.args.end(), {"-E", is_clang_ ? "-Qunused-arguments" : "-dU"});
    // clang's warnings heed which macro a token has come from, and it has no -dU.
    if (records_macros || is_clang_) plan.args.emplace_back("-dD");
    if (is_clang_ && !records_macros) plan.shown_macros = macros_named_once();
    if (records_macros && !is_clang_) std::erase(plan.args, "-dU");
    if (writes_rule() && rule_file_.empty())
      plan.args.insert(plan.args.end(), {"-MF", command_.outputs.at(1).path});
    if (writes_rule() && !command_.names_make_target && !command_.output.empty())
      plan.args.insert(plan.args.end(), {"-MQ", command_.output});

    const bool has_debug_information = has_start({"-g"});
    if (has_debug_information || has_start({"-fsanitize", "-flto", "-fprofile", "-fauto-profile",
                                            "-fcoverage", "-fopenmp", "-fopt-info", "-R"}))
      plan.records = SourceDetail::columns;
    // clang's debug information has a checksum of each source.
    if ((is_clang_ && has_debug_information) ||
        has_start({"-Wimplicit-fallthrough=1", "-Wdocumentation", "-Weverything", "-fverbose-asm"}))
      plan.records = SourceDetail::comments;
  }

  Command command_;
  bool is_clang_;
  std::vector<GccArgument> args_;
  std::string language_;
  std::string rule_file_;
  bool makes_header_ = false;
  bool is_cuda_ = false;
  bool is_c_or_cpp_ = false;
  bool has_source_ = false;
};

}  // namespace

// cc and c++ are links to either compiler.
std::optional<Command> read_gcc_command(const Invocation& invocation) {
  return GccReader(invocation,
                   contains(base_name(real_path(invocation.program).value_or("")), "clang"))
      .read_all();
}

std::optional<Command> read_clang_command(const Invocation& invocation) {
  return GccReader(invocation, true).read_all();
}

}  // namespace gcache

#include "compilers/command/observed_run.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "compilers/command/facts.hpp"
#include "compilers/command/options_file.hpp"
#include "compilers/command/trace.hpp"
#include "compilers/format.hpp"

namespace gcache {
namespace {

bool has_shadowing_header(const std::string& temporary_directory) {
  const std::string directory = temporary_directory.empty() ? "/tmp/" : temporary_directory + "/";
  return std::ranges::any_of(shadowable_headers, [&](std::string_view name) {
    return stamp_of(directory + std::string(name)).has_value();
  });
}

std::int32_t number_from(std::string_view text) {
  constexpr std::uint32_t choices = 4'000'000;
  return first_unused_process_id +
         static_cast<std::int32_t>(Decoder(view(sha256(text))).u32() % choices);
}

// This stands in for the process id in a module id, and is repeatable. It differs wherever the
// dependencies of such a compile do.
std::int32_t module_number_of(const Command& command) {
  std::string name = fingerprint_fact(format::fact::output_name, command).value_or("");
  if (command.is_relocatable)
    name += fingerprint_fact(format::fact::absolute_paths, command).value_or("");
  if (command.has_frameworks_source) name += view(command.request.key());
  return number_from(name);
}

std::string copy_of_options_file(std::size_t number) {
  return path_in(virtual_temporary_directory, "options-" + std::to_string(number));
}

}  // namespace

Launcher::Exit Launcher::run_detached(const Invocation& command, Variables variables,
                                      const File& out, const File& errors) {
  // MAKEFLAGS names Make's descriptors, whose numbers may mean something else in this process.
  variables.insert({{"MAKEFLAGS", ""}, {keep_intermediates_variable, ""}});
  const File nothing = File::open("/dev/null", O_RDONLY);
  const bool succeeded =
      run_program(command.program, command.args, {&nothing, &out, &errors}, variables);
  return {W_EXITCODE(succeeded ? 0 : 1, 0), false};
}

Ending run_captured(const Launcher& launcher, const Invocation& invocation, Variables variables) {
  File out = File::in_memory("the compiler's output");
  const File errors = File::in_memory("the compiler's errors");
  const Launcher::Exit exit = launcher.run(invocation, std::move(variables), out, errors);
  return {exit,
          {{format::role::standard_output, "", Blob::of_file(std::move(out))},
           {format::role::standard_error, "", errors.contents()}}};
}

ObservedRun::ObservedRun(const Command& command, const Launcher& launcher, const TreeLog* outer,
                         Effects effects)
    : command_(command),
      launcher_(launcher),
      outer_(outer),
      temporary_directory_(get_env("TMPDIR").value_or("")) {
  TreeSettings settings = outer != nullptr ? outer->settings() : TreeSettings();
  settings.is_terminal = command.is_terminal;
  settings.only_reads = effects == Effects::forbidden;
  if (outer != nullptr) {
    if (!paths_.empty()) temporary_directory_ = paths_.to_real(virtual_temporary_directory);
    // Two projects can have different sources at one virtual path, and neither has a date.
    for (const Source& input : command.request.sources)
      settings.module_number =
          number_from(std::to_string(settings.module_number).append(view(input.digest)));
  } else if (!paths_.empty()) {
    temporary_directory_ = scratch_.emplace().path();
    paths_.add("temp", temporary_directory_);
    if (paths_.to_virtual(temporary_directory_) != virtual_temporary_directory)
      throw Error("the compile has too many directories to be portable");
    write_generated_sources();
    paths_.copy_to(settings);
    settings.module_number = module_number_of(command);
    for (std::size_t i = 0; i < command.options_files.size(); ++i) {
      File::open(paths_.to_real(copy_of_options_file(i)), O_WRONLY | O_CREAT)
          .write(rewritten_options(command, command.options_files[i].text, to_virtual_));
    }
  } else if (command.kind == Command::Kind::driver &&
             command.rule_style == Command::RuleStyle::nvcc &&
             has_shadowing_header(temporary_directory_)) {
    // Debug information names the temporary directory, so the user's is kept if possible.
    temporary_directory_ = scratch_.emplace().path();
  }
  log_.emplace(settings);
}

void ObservedRun::write_generated_sources() {
  std::size_t number = 0;
  for (const auto& [path, text] : command_.generated_sources) {
    std::string copy = path_in(temporary_directory_, "source-" + std::to_string(number++));
    File::open(copy, O_WRONLY | O_CREAT).write(text);
    // A relative name stays as it is, for the messages and the Make rule.
    const std::string& source = command_.operands.front();
    if (source != path && absolute_path(source) == path) paths_.add_substitute(source, copy);
    paths_.add_substitute(path, std::move(copy));
  }
  // A stage does not trust a file that was written in the clock tick in which it was read.
  if (number > 0) wait_for_coarse_clock(now_nanoseconds());
}

std::string ObservedRun::virtual_path(std::string_view path) const {
  for (std::size_t i = 0; i < command_.options_files.size(); ++i) {
    if (command_.options_files[i].path == path) return copy_of_options_file(i);
  }
  return paths_.to_virtual(path);
}

std::vector<std::string> ObservedRun::virtual_args(std::vector<std::string> args) const {
  if (paths_.empty()) return args;
  for (std::string& arg : args) arg = command_.argument_paths.rewritten(arg, to_virtual_);
  return args;
}

Ending ObservedRun::run(const std::vector<std::string>& args, Variables variables) const {
  variables.merge(log_->variables());
  variables.insert(command_.variables.begin(), command_.variables.end());
  variables.try_emplace(stage_variable, "");
  if (command_.kind != Command::Kind::filter && !launcher_.preloaded.empty())
    variables["LD_PRELOAD"] += ":" + launcher_.preloaded;
  if (command_.kind == Command::Kind::driver) variables[keep_intermediates_variable] = "1";
  if (scratch_ || !paths_.empty()) variables["TMPDIR"] = paths_.to_virtual(temporary_directory_);
  if (!paths_.empty()) variables["PWD"] = paths_.to_virtual(real_path(".").value_or("/"));

  Invocation invocation{command_.program, args};
  if (paths_.contains(command_.program)) {
    // The compiler finds its own files from its path, and only a program with the hooks can start
    // it by the virtual one.
    invocation.args.insert(invocation.args.begin(),
                           {"-c", R"(exec "$0" "$@")", paths_.to_virtual(command_.program)});
    invocation.program = "/bin/sh";
  }
  log_->note_launch(invocation.program);
  Ending ending = run_captured(launcher_, invocation, std::move(variables));
  if (outer_ != nullptr && !log_->settings().only_reads) outer_->append(log_->records());
  return ending;
}

}  // namespace gcache

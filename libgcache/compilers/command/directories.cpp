#include "compilers/command/directories.hpp"

#include <algorithm>
#include <utility>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "compilers/command/argument_list.hpp"
#include "compilers/command/options_file.hpp"
#include "compilers/command/trace.hpp"
#include "compilers/format.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_generated_bytes = 16 * mebibyte;

// Returns the directory from Python's tempfile that holds the source, or an empty string. CuPy
// makes a new one for each compile.
std::string temporary_directory_of(const std::string& source) {
  const std::string start = path_in(system_temporary_directory(), "tmp");
  const std::string directory = source.substr(0, source.find('/', start.size()));
  return source.starts_with(start) && directory != source && is_plain_path(directory) ? directory
                                                                                      : "";
}

// Each compiler has its own way to escape some characters in a Make rule, so a directory with one
// of those could not be put back there.
void add_directory(Command& command, std::string_view name, const std::string& directory) {
  const std::string real = real_path(directory).value_or("");
  if ((directory + real).find_first_of("$#:\\\t\r\n") != directory.npos) return;
  // Messages and Make rules have to spell the directory as the arguments do.
  const auto is_named = [&](const std::string& path) {
    return std::ranges::any_of(command.all_args, [&](const std::string& arg) {
      return contains(arg + "/", path_in(path, ""));
    });
  };
  command.paths.add(name, directory, real != directory && !is_named(directory) && is_named(real));
}

// Maps the directories of Python packages that the arguments name. Their environment need not be
// activated, and usually is not.
void map_packages(Command& command) {
  std::vector<std::string_view> directories;
  for (const std::string& arg : command.all_args) {
    for (const auto& [text, path] : command.argument_paths.pieces_of(arg, arg)) {
      constexpr std::string_view name = "/site-packages/";
      const std::size_t end = std::min(path.find(name), path.find("/dist-packages/"));
      const std::string_view directory = path.substr(0, end + name.size());
      if (end == path.npos || is_any_of(directory, directories)) continue;
      directories.push_back(directory);
      const std::size_t count = directories.size();
      add_directory(command, count == 1 ? "packages" : "packages" + std::to_string(count),
                    std::string(directory));
    }
  }
}

void map_variables(Command& command) {
  const auto to_virtual = [&](std::string_view path) { return command.paths.to_virtual(path); };
  const auto set = [&](const char* name, std::string value) {
    if (value != get_env(name).value_or("")) command.variables[name] = std::move(value);
  };
  for (const char* name : {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"})
    set(name, rewritten_options(command, get_env(name).value_or(""), to_virtual));
  set("NVCC_CCBIN", to_virtual(get_env("NVCC_CCBIN").value_or("")));
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string list = get_env(name).value_or("");
    std::vector<std::string> directories;
    for (const std::string_view directory : split(list, ':'))
      directories.push_back(to_virtual(directory));
    set(name, join(directories, ":"));
  }
}

void map_directories(Command& command, const std::string& base) {
  const PathMap& paths = command.paths;
  add_directory(command, "base", base);
  if (get_env("CONDA_BUILD")) {
    add_directory(command, "env", get_env("PREFIX").value_or(""));
    add_directory(command, "tools", get_env("BUILD_PREFIX").value_or(""));
  } else {
    add_directory(command, "env", get_env("CONDA_PREFIX").value_or(""));
  }
  add_directory(command, "venv", get_env("VIRTUAL_ENV").value_or(""));
  map_packages(command);
  if (const std::string here = real_path(".").value_or(""); !paths.contains(here)) {
    // A build system may know the directory by a path with a link in it.
    const std::string spelled = get_env("PWD").value_or("");
    add_directory(command, "build", real_path(spelled) == here ? spelled : here);
  }
  if (const std::string& source = command.operands.front(); !paths.contains(source))
    add_directory(command, "source", temporary_directory_of(source));
  paths.add_prefixes(command.prefixes);
  map_variables(command);
}

// For a unity build and for a precompiled header, CMake writes a file that includes others by their
// absolute paths.
void map_generated_sources(Command& command) {
  for (const std::string& path : command.all_args) {
    const bool is_generated =
        contains(path, "/CMakeFiles/") &&
        (ends_with_any(path, {"/cmake_pch.h", "/cmake_pch.hxx"}) ||
         (contains(path, "/Unity/unity_") && is_any_of(path, command.operands)));
    if (!is_generated || !command.paths.contains(path) || !is_regular_file(path)) continue;
    const std::string text = read_file(path, max_generated_bytes);
    std::vector<std::string> lines;
    for (const std::string_view line : split(text, '\n')) {
      constexpr std::string_view start = "#include \"";
      lines.push_back(line.starts_with(start)
                          ? std::string(start) + command.paths.to_virtual(line.substr(start.size()))
                          : std::string(line));
    }
    if (std::string mapped = join(lines, "\n"); mapped != text)
      command.generated_sources[path] = std::move(mapped);
  }
}

// A hit could not give the target as it was written, or wrap the messages for its own paths.
bool lays_out_paths(const Command& command) {
  bool is_target = false;
  return std::ranges::any_of(command.all_args, [&](const std::string& arg) {
    const bool names_target = std::exchange(is_target, arg == "-MT") || arg.starts_with("-MT");
    return (names_target && contains(arg, " ") && contains(arg, "/") &&
            command.rule_style != Command::RuleStyle::nvcc) ||
           (contains(arg, "-fmessage-length=") && !contains(arg, "-fmessage-length=0"));
  });
}

// To the compilers, -ffile-prefix-map=/work/job=. also covers /work/job2, which does not move with
// the base directory.
bool maps_sibling(const Command& command, const std::string& base) {
  const Prefix prefix{"", base.substr(0, base.find_last_not_of('/') + 1)};
  return mentions(command, "prefix-map=") &&
         std::ranges::any_of(command.argument_paths.all(), [&](std::string_view path) {
           return path.starts_with(prefix.path) && !prefix.contains(path);
         });
}

}  // namespace

std::string describe_unknown_option(const Command& command) {
  return printable(command.unknown_option.substr(0, command.unknown_option.find('='))) +
         ", which gcache does not know";
}

std::string obstacle_to_portability(const Command& command) {
  if (command.standard_output != Command::StandardOutput::messages) return "-E or -M";
  if (names_files_after_output(command)) return "-gsplit-dwarf, coverage or profiling";
  if (command.records_real_paths) return "a precompiled header that clang makes";
  if (!command.unknown_option.empty()) return describe_unknown_option(command);
  return lays_out_paths(command) ? "-fmessage-length, or a space in the path after -MT" : "";
}

void choose_prefixes(Command& command, std::string_view toolkit) {
  const std::string base = command.base_directory();
  if (lays_out_paths(command) || !command.unknown_option.empty()) return;
  if (command.is_portable && obstacle_to_portability(command).empty()) {
    map_directories(command, is_plain_path(base) ? base : "");
    map_generated_sources(command);
  }
  if (!toolkit.empty() && is_plain_path(toolkit) && !command.paths.contains(toolkit))
    command.prefixes.add(format::prefix::toolkit, toolkit, true);
  if (!command.paths.empty()) return;
  if (!base.empty() && is_plain_path(base) && !maps_sibling(command, base))
    command.prefixes.add(format::prefix::base_directory, base);
  if (const std::string& source = command.operands.front();
      command.prefixes.containing(source).empty())
    command.prefixes.add(format::prefix::temporary_directory, temporary_directory_of(source));
}

}  // namespace gcache

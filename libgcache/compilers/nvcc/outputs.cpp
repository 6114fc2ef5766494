// In an entry, a mark is the name of a root between two NUL bytes.
#include "compilers/nvcc/outputs.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"
#include "compilers/nvcc/stages.hpp"
#include "compilers/ptxas.hpp"

namespace gcache {
namespace {

constexpr std::string_view target_mark = "target";

std::string mark_for(std::string_view name) { return '\0' + std::string(name) + '\0'; }

// As nvcc writes what a rule depends on. It leaves the target as it is.
std::string with_escaped_spaces(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, ' ');
  return join({parts.begin(), parts.end()}, "\\ ");
}

// Only where a path starts, and only before a slash.
std::string with_mark(std::string_view text, const std::string& path, std::string_view name) {
  std::string marked;
  std::size_t done = 0;
  for (std::size_t at = 0; (at = text.find(path + "/", at)) != text.npos; at += path.size()) {
    if (at > 0 && std::string_view(" \t\n\"'(<[m").find(text[at - 1]) == text.npos) continue;
    marked.append(text.substr(done, at - done)).append(mark_for(name));
    done = at + path.size();
  }
  return marked.append(text.substr(done));
}

std::string in_folder(const std::string& folder, const std::string& name) {
  return folder.empty() || name.starts_with('/') ? name : folder + "/" + name;
}

// The assembler makes a new file, which leaves another name of the old one as it was; the other
// tools write in place. A new file is also faster: ext4 writes one that replaces another to the
// disk at once.
void write_output(const std::string& path, std::string_view bytes) {
  struct stat old = {};
  if (stat(path.c_str(), &old) == 0 && (old.st_nlink == 1 || path.ends_with(".o")))
    unlink(path.c_str());
  File file = File::open(path, O_WRONLY | O_CREAT | O_TRUNC);
  file.write(bytes);
  file.close();
}

}  // namespace

NvccOutputs::NvccOutputs(const NvccCommand& command, const Roots& roots)
    : command_(command), roots_(roots) {
  for (const std::string& operand : command.operands) stems_.emplace_back(stem_of(operand));
  if (command.links_device_code) stems_ = {"a_dlink"};
  const std::string& folder = command.output_folder;
  const bool lists = command.also_lists_dependencies || command.only_lists_dependencies;
  if (lists && !command.dependency_file.empty())
    add_target(dependencies_role, "", command.dependency_file);
  const bool names_own_list = command.also_lists_dependencies && command.dependency_file.empty();
  if (!command.output.empty()) {
    const std::string path = in_folder(folder, command.output);
    add_target(command.only_lists_dependencies ? dependencies_role : object_role, "named by -o",
               path);
    if (names_own_list)
      add_target(dependencies_role, "", std::string(folder_of(path)).append(stem_of(path)) + ".d");
    stems_.emplace_back(stem_of(path));
    return;
  }
  for (const std::string& stem : stems_) {
    for (const std::string& ending : command.endings)
      add_target(object_role, stem + ending, in_folder(folder, stem + ending));
    if (names_own_list) add_target(dependencies_role, stem + ".d", in_folder(folder, stem + ".d"));
  }
}

void NvccOutputs::add_target(const char* role, const std::string& name, const std::string& path) {
  struct stat status = {};
  if (descriptor_named(path) || (lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode))) {
    throw Uncacheable(uncached::unsupported, path + " is no plain file");
  }
  targets_.push_back({{role, name, ""}, path});
}

// So an entry from elsewhere cannot replace a source or a Makefile.
bool NvccOutputs::may_be_kept(std::string_view name) const {
  const auto has_stem = [&](const std::string& stem) { return name.starts_with(stem); };
  const auto is_it = [&](const std::string& operand) { return base_name(operand) == name; };
  return command_.keeps && !contains(name, "/") && name.find('\0') == name.npos &&
         std::any_of(stems_.begin(), stems_.end(), has_stem) &&
         std::none_of(command_.operands.begin(), command_.operands.end(), is_it) &&
         ends_with_any(name, {".ii", ".i", ".cudafe1.cpp", ".cudafe1.c", ".cudafe1.gpu", ".stub.c",
                              ".module_id", ".ptx", ".cubin", ".fatbin", ".fatbin.c", ".reg.c",
                              ".ltoir", ".optixir", ".o"});
}

std::optional<Output> NvccOutputs::at(const std::string& path) const {
  const std::string tidy = tidy_path(path);
  for (const Target& target : targets_) {
    if (tidy_path(target.path) == tidy) return target.output;
  }
  const std::string name(base_name(path));
  if (may_be_kept(name) && tidy_path(in_folder(command_.keep_folder, name)) == tidy)
    return Output{kept_role, name, ""};
  return std::nullopt;
}

std::string NvccOutputs::path_of(const Output& output) const {
  for (const Target& target : targets_) {
    if (target.output.role == output.role && target.output.name == output.name) return target.path;
  }
  if (output.role == kept_role && may_be_kept(output.name))
    return in_folder(command_.keep_folder, output.name);
  throw Error("an entry has an output that its command does not");
}

bool NvccOutputs::is_rule(const Output& output) const {
  return output.role == dependencies_role ||
         (output.role == stdout_role && command_.only_lists_dependencies);
}

bool NvccOutputs::is_report(const Output& output) const {
  return is_rule(output) || output.role == stderr_role ||
         (output.role == stdout_role && !command_.only_preprocesses);
}

void NvccOutputs::mark_paths(Output& report) const {
  if (report.bytes.find('\0') != std::string::npos) {
    throw Uncacheable(uncached::unsupported, "a NUL byte is in its " + report.role);
  }
  const std::size_t colon = is_rule(report) ? report.bytes.find(" : ") : std::string::npos;
  std::string target = report.bytes.substr(0, colon);
  std::string rule = report.bytes.substr(target.size());
  if (is_rule(report) && !command_.names_target && !target.empty() && target == command_.output)
    target = mark_for(target_mark);
  std::vector<Root> roots = roots_.all();
  std::sort(roots.begin(), roots.end(),
            [](const Root& a, const Root& b) { return a.path.size() > b.path.size(); });
  for (const Root& root : roots) {
    target = with_mark(target, root.path, root.name);
    rule = with_mark(rule, with_escaped_spaces(root.path), root.name);
  }
  report.bytes = target + rule;
}

std::string NvccOutputs::with_paths(const Output& report) const {
  std::string text;
  bool is_mark = true;
  bool is_past_target = false;
  for (const std::string_view piece : split(report.bytes, '\0')) {
    is_mark = !is_mark;
    if (!is_mark) {
      text += piece;
      is_past_target = is_past_target || (is_rule(report) && contains(piece, " : "));
    } else if (piece == target_mark) {
      text += command_.output;
    } else {
      const std::string path = roots_.resolve({std::string(piece), ""});
      text += is_past_target ? with_escaped_spaces(path) : path;
    }
  }
  return text;
}

void NvccOutputs::restore(const std::vector<Output>& outputs) const {
  std::vector<Output> streams;
  for (const Output& output : outputs) {
    if (output.role == stage_role) continue;
    const std::string text = is_report(output) ? with_paths(output) : "";
    const std::string& bytes = is_report(output) ? text : output.bytes;
    if (output.role == stdout_role || output.role == stderr_role) {
      streams.push_back({output.role, "", bytes});
    } else {
      write_output(path_of(output), bytes);
    }
  }
  print_streams(streams);
}

std::string tidy_path(const std::string& path) {
  std::string tidy;
  const std::string whole = absolute_path(path);
  for (const std::string_view step : split(whole, '/')) {
    if (!step.empty() && step != ".") tidy.append("/").append(step);
  }
  return tidy;
}

}  // namespace gcache

#include "compilers/nvcc/facts.hpp"

#include "base/environment.hpp"
#include "base/process.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "observe/programs.hpp"

namespace gcache {
namespace {

// The base folder may be named through a link.
std::string rooted_real_path(const Roots& roots, const std::string& path) {
  Roots real_roots;
  for (const Root& root : roots.all())
    real_roots.add(root.name, real_path(root.path).value_or(root.path));
  return real_roots.with_name_for_path(real_path(path).value_or(path));
}

// The first processor's lines, less those that change from boot to boot or core to core.
std::optional<std::string> processor_kind() {
  const File file = File::try_open("/proc/cpuinfo", O_RDONLY);
  if (!file) return std::nullopt;
  const std::string text = file.read_at(0, 4096);
  Sha256 kind;
  for (const std::string_view line :
       split(std::string_view(text).substr(0, text.find("\n\n")), '\n')) {
    if (starts_with_any(line, {"vendor_id", "cpu family", "model", "stepping", "cache size",
                               "flags", "Features", "CPU "})) {
      kind.add(line);
    }
  }
  return std::string(view(kind.finish()));
}

// nvcc's own way to find them.
std::optional<std::string> gpu_kinds(const NvccCommand& command) try {
  const File nothing = File::open("/dev/null", O_RDWR);
  const File printed = File::in_memory("the GPUs");
  const std::string beside = std::string(folder_of(command.program)).append(device_query_program);
  const auto program = stamp_of(beside) ? beside : find_on_path(std::string(device_query_program));
  if (!program) return std::nullopt;
  run_program(*program, {}, {&nothing, &printed, &nothing}, {});
  return "found " + printed.contents();
} catch (const Error&) {
  return std::nullopt;
}

}  // namespace

std::optional<std::string> measure_fact(const std::string& name, const NvccCommand& command,
                                        const Roots& roots) {
  if (name == fact::processor) return processor_kind();
  if (name == fact::gpus) return gpu_kinds(command);
  if (name == fact::output_name) return roots.with_name_for_path(command.output);
  if (name == fact::working_folder) {
    const std::string real = rooted_real_path(roots, ".");
    const std::string spelled = setting("PWD").value_or("");
    const bool is_other_name = real_path(spelled) == real_path(".") &&
                               roots.with_name_for_path(spelled) != real &&
                               spelled != real_path(".");
    return is_other_name ? real + " as " + roots.with_name_for_path(spelled) : real;
  }
  if (name == fact::sources_place) {
    std::string places;
    for (const std::string& operand : command.operands) {
      places += rooted_real_path(roots, std::string(folder_of(operand)) + ".") + " ";
      places += rooted_real_path(roots, operand) + " ";
    }
    return places;
  }
  const auto found = searched_file(name);
  return found ? std::optional(roots.with_name_for_path(*found)) : std::nullopt;
}

}  // namespace gcache

#include "bench/kernels.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace gcache::bench {
namespace {

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

constexpr std::array source_files{
#include "gbench_sources.inc"
};

// Returns an embedded source with its includes expanded, since the compiler could not find them on
// disk. This relies on no file being included twice.
std::string text_of(std::string_view name) {
  constexpr std::string_view include = "#include \"";
  const auto* file = std::ranges::find_if(
      source_files, [&](const SourceFile& other) { return other.name == name; });
  if (file == source_files.end()) throw Error("gbench has no source " + std::string(name));
  std::string text;
  for (const std::string_view line : split(file->text, '\n')) {
    if (line.starts_with(include)) {
      text += text_of(split(line, '"').at(1));
    } else if (!line.starts_with("#pragma once")) {
      text.append(line).push_back('\n');
    }
  }
  return text;
}

CompileJob job_for(const Program& program, const std::string& arch, Emit emit) {
  CompileJob job;
  job.source = "gbench-" + program.name() + ".cu";
  job.text = text_of(program.source + ".cu");
  job.arch = arch;
  job.emit = emit;
  const Mode& mode = *program.mode;
  for (const auto& [macro, value] :
       {std::pair{"LOAD=", mode.load}, {"STORE=", mode.store}, {"TEXTURE=", mode.texture}}) {
    if (!value.empty()) job.defines.push_back(macro + std::string(value));
  }
  return job;
}

}  // namespace

Program::Program(std::string_view source_name, const Mode& wanted)
    : source(source_name), mode(wanted.setup == Mode::Setup::none ? &wanted : all_modes().data()) {}

std::vector<Program> programs_of(const std::vector<Choice>& choices) {
  std::vector<Program> programs;
  for (const Choice& choice : choices) {
    for (const Mode* mode : choice.modes) programs.emplace_back(choice.pattern->name, *mode);
  }
  return programs;
}

std::map<std::string, std::string> compile_programs(const Settings& settings,
                                                    const std::vector<Program>& programs,
                                                    const std::string& arch, Emit emit) {
  std::map<std::string, std::string> codes;
  std::vector<const Program*> distinct;
  for (const Program& program : programs) {
    if (codes.try_emplace(program.name()).second) distinct.push_back(&program);
  }
  Cache cache(settings);
  std::mutex mutex;
  std::size_t done = 0;
  parallel_for(distinct.size(), core_count(), [&](std::size_t index) {
    CompileResult result = cache.compile(job_for(*distinct[index], arch, emit));
    if (!result.succeeded) {
      throw Error("gbench's kernels did not compile for " + arch + ": " +
                  result.log.substr(0, result.log.find('\n')));
    }
    const std::lock_guard guard(mutex);
    codes[distinct[index]->name()] = std::move(result.code);
    if (settings.on_progress) settings.on_progress(++done, distinct.size());
  });
  return codes;
}

}  // namespace gcache::bench

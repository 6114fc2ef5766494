#include "compile_plan.hpp"

#include <map>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc.hpp"

namespace gcache::cli {
namespace {

bool is_folder(const std::string& path) {
  const auto stamp = stamp_of(path);
  return path.ends_with('/') || (stamp && stamp->is_folder());
}

void check_targets(const std::vector<FileCompile>& compiles,
                   const std::optional<std::string>& depfile) {
  std::set<std::pair<std::uint64_t, std::uint64_t>> sources;
  for (const FileCompile& compile : compiles) {
    if (const auto stamp = stamp_of(compile.job.source))
      sources.emplace(stamp->device, stamp->inode);
  }
  std::map<std::string, std::string> writers;
  const auto claim = [&](const std::string& target, const std::string& writer) {
    const auto stamp = stamp_of(target);
    if (stamp && stamp->is_file() && sources.contains({stamp->device, stamp->inode})) {
      throw_usage(target + " is a source and would be overwritten; choose another name");
    }
    if (const auto [first, is_new] = writers.try_emplace(target, writer); !is_new) {
      throw_usage(first->second + " and " + writer + " would both write " + target +
                  "; give them separate commands or names");
    }
  };
  for (const FileCompile& compile : compiles) claim(compile.output, compile.job.source);
  if (depfile) claim(*depfile, "--depfile");
}

}  // namespace

std::vector<FileCompile> plan_compiles(const CompileJob& shared,
                                       const std::vector<std::string>& sources,
                                       const std::vector<std::string>& archs,
                                       const std::optional<std::string>& output,
                                       const std::optional<std::string>& depfile) {
  const bool several = sources.size() * archs.size() > 1;
  if (output && output->empty()) throw_usage("the name after -o is empty");
  if (several && output == "-") throw_usage("-o - takes one source and one architecture");
  const bool into_folder = output && (several || is_folder(*output));
  const std::string folder = !into_folder ? "" : *output + (output->ends_with('/') ? "" : "/");

  std::vector<FileCompile> compiles;
  for (const std::string& source : sources) {
    for (const std::string& arch : archs) {
      FileCompile& compile = compiles.emplace_back();
      compile.job = shared;
      compile.job.source = source;
      compile.job.arch = arch;
      check_job(compile.job);
      const std::string name = std::string(stem_of(source)) + (archs.size() > 1 ? "." + arch : "") +
                               "." + name_of(shared.emit);
      compile.output = output && !into_folder ? *output : folder + name;
    }
  }
  check_targets(compiles, depfile);
  if (into_folder) {
    make_folders(*output);
    if (!stamp_of(folder))
      throw_usage("several outputs need a folder, and " + *output + " is none");
  }
  return compiles;
}

}  // namespace gcache::cli

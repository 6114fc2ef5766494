#include <atomic>

#include "base/atomic_file.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "compile_plan.hpp"
#include "compilers/nvrtc.hpp"
#include "depfile.hpp"
#include "device/native_arch.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

Emit emit_named(const std::string& name) {
  for (const Emit emit : {Emit::cubin, Emit::ptx, Emit::ltoir}) {
    if (name_of(emit) == name) return emit;
  }
  throw_usage("--emit: '" + name + "' is none of cubin, ptx and ltoir");
}

std::vector<std::string> resolve_archs(const std::vector<std::string>& given) {
  std::vector<std::string> archs = split_commas(given);
  if (archs.empty()) archs.emplace_back("native");
  for (std::string& arch : archs) {
    if (arch == "native") arch = native_arch();
  }
  return split_commas(archs);
}

void compile_one(Cache& cache, FileCompile& compile) try {
  CompileResult& result = compile.result = cache.compile(compile.job);
  print_log(result.log.empty() || result.log.ends_with('\n') ? result.log : result.log + "\n");
  if (!result.succeeded) {
    throw Error(compile.job.source + " did not compile for " + result.arch +
                (result.hint.empty() ? "" : "; " + result.hint));
  }
  replace_file(compile.output, std::exchange(result.code, {}));
} catch (const Error& error) {
  print_error(compile.error = error.what());
}

void print_lowered_names(const std::vector<FileCompile>& compiles) {
  for (const FileCompile& compile : compiles) {
    for (const auto& [expression, name] : compile.result.lowered_names) {
      print(printable(compile.output) + "\t" + printable(expression) + "\t" + printable(name) +
            "\n");
    }
  }
}

int run(CommandLine& line) {
  CompileJob shared;
  std::vector<std::string> sources;
  std::vector<std::string> archs;
  std::vector<std::string> files;
  std::optional<std::string> emit;
  std::optional<std::string> output;
  std::optional<std::string> depfile;
  unsigned jobs = core_count();
  shared.options = line.take_rest();
  line.repeated("SRC", "", sources, "CUDA sources; NVRTC's own options follow a --",
                CommandLine::required);
  line.repeated("--arch", "ARCH", archs, "Such as sm_90; repeat it for more (default: the GPU's)");
  line.option("--emit", "KIND", emit, "cubin (the default), ptx or ltoir");
  line.option("-o,--output", "OUT", output, "The file to write; for several, their folder");
  line.repeated("-I,--include-path", "DIR", shared.include_folders, "Look for headers here too");
  line.repeated("-D,--define-macro", "X[=Y]", shared.defines, "Define a macro");
  line.repeated("--name-expression", "EXPR", shared.name_expressions,
                "Instantiate a template kernel and print its lowered name");
  line.option("--depfile", "FILE", depfile, "Write the headers read, as rules for Make or Ninja");
  line.repeated("--from", "FILE", files, "Also take hits from this .jkt file, in place");
  line.count("-j,--jobs", jobs, "Compiles at a time (default: one for each core)");
  line.parse();
  shared.emit = emit_named(emit.value_or("cubin"));
  if (output) reserve_output_for(*output, shared.emit != Emit::ptx);
  Settings settings = terminal_settings();
  settings.read_only_files = files;

  auto compiles = plan_compiles(shared, sources, resolve_archs(archs), output, depfile);
  Cache cache(std::move(settings));
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> failed = false;
  parallel_for(compiles.size(), jobs, [&](std::size_t index) {
    compile_one(cache, compiles[index]);
    if (!compiles[index].error.empty()) failed = true;
    if (++done < compiles.size()) show_progress("compiling", done, compiles.size());
  });
  if (depfile && !failed) replace_file(*depfile, dependency_rules(compiles));
  if (line.json()) {
    print_json(compiles);
  } else {
    print_lowered_names(compiles);
  }
  return failed ? 1 : 0;
}

}  // namespace

const Command compile_command{
    "compile", "Compile CUDA kernels with NVRTC, through the cache",
    "  gcache compile kernel.cu    kernel.cubin, for the GPU present\n"
    "  gcache compile a.cu b.cu --arch sm_80 --arch sm_90 -o out    out/a.sm_80.cubin, ...\n"
    "  gcache compile k.cu --arch sm_90 --name-expression 'reduce<float>'\n"
    "  gcache compile k.cu --arch sm_90 --emit ptx -o - -- --use_fast_math",
    run};

}  // namespace gcache::cli

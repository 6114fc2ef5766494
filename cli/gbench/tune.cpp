#include "gbench/tune.hpp"

#include <unistd.h>

#include "api/nvcc_fallback.hpp"
#include "base/atomic_file.hpp"
#include "base/errors.hpp"
#include "compilers/nvrtc_job.hpp"
#include "gbench/launch_options.hpp"
#include "gbench/measuring.hpp"
#include "mode_plan.hpp"
#include "source_guard.hpp"
#include "terminal.hpp"

namespace gcache::cli {
namespace {

// Redirects standard output to /dev/null while it lives. Otherwise, a kernel that calls printf
// would flood the report, as it is launched thousands of times.
class OutputDropped : NonCopyable {
 public:
  OutputDropped() { dup2(File::open("/dev/null", O_WRONLY).descriptor(), STDOUT_FILENO); }
  ~OutputDropped() {
    std::fflush(stdout);
    dup2(kept_.descriptor(), STDOUT_FILENO);
  }

 private:
  File kept_ = File::duplicate(STDOUT_FILENO, "standard output");
};

std::vector<std::string> compile_args_of(const CompileJob& job,
                                         const std::optional<std::string>& arch) {
  std::vector<std::string> words;
  if (arch) words.push_back("--arch=" + *arch);
  for (const std::string& directory : job.include_folders) words.push_back("-I" + directory);
  for (const std::string& define : job.defines) words.push_back("-D" + define);
  if (!job.options.empty()) words.emplace_back("--");
  words.insert(words.end(), job.options.begin(), job.options.end());
  return words;
}

// Names the plan after the kernel, without its namespaces and template arguments.
std::string default_plan_for(const std::string& kernel) {
  const std::size_t scope = kernel.rfind("::", kernel.find('<'));
  return std::string(
             identifier_at_start_of(kernel.substr(scope == std::string::npos ? 0 : scope + 2))) +
         ".plan.json";
}

CompileResult ptx_of(Cache& cache, const CompileJob& job) {
  CompileResult result = compile_with_nvcc_if_need_be(cache, job);
  print_log(result.log);
  if (!result.succeeded)
    throw Error(job.source + " did not compile for " + job.arch +
                (result.hint.empty() ? "" : "; " + result.hint));
  return result;
}

KernelOutline outline_of(const VariantSource& source, const ptx::Function& kernel) {
  KernelOutline outline{ptx::plain_name(kernel.name->text),
                        bench::describe_parameters(source.unit(), kernel),
                        {},
                        bench::accesses_of(source.unit(), kernel)};
  for (const std::string_view symbol : source.unit().variables)
    outline.variables.push_back(ptx::plain_name(symbol));
  for (MemoryAccess& access : outline.accesses) access.mode.clear();
  return outline;
}

void check_plan_name(const std::string& plan, const std::vector<std::string>& inputs, bool json) {
  if (plan.empty()) throw_usage("the name after --plan is empty");
  if (json && descriptor_named(plan) == STDOUT_FILENO)
    throw_usage("--json and --plan both want standard output");
  refuse_to_overwrite_source(plan);
  if (!stamp_of(std::string(directory_of(plan)) + ".")) throw_errno("write", plan);
  for (const std::string& input : inputs) {
    if (is_regular_file(plan) && is_same_file(plan, input))
      throw_usage(plan + " is an input and would be overwritten; choose another name");
  }
}

[[noreturn]] void end_with_the_kernel(const std::string& message) {
  print_error(message);
  _exit(1);
}

}  // namespace

int run_tune(CommandLine& line) {
  CompileJob job;
  std::optional<std::string> plan;
  std::optional<std::string> arch;
  bool list = false;
  bool all = false;
  job.options = line.take_rest("the compiler's options");
  line.required_option("FILE", "", job.source, "CUDA, with or without host code, or PTX");
  LaunchOptions launch(line);
  line.repeated("-I,--include-path", "DIR", job.include_folders, "Look for headers here too");
  line.repeated("-D,--define-macro", "X[=Y]", job.defines, "Define a macro");
  line.option("--arch", "ARCH", arch, "Such as sm_90a (default: the GPU's)");
  line.option("--plan", "FILE", plan,
              "Where the plan goes (default: KERNEL.plan.json, for a winner)");
  line.flag("--list", list, "Only show the kernel's arguments, loads and stores; needs no GPU");
  line.flag("--all", all, "Show every variant");
  Measuring measuring(line, false);
  line.parse();
  bench::Options options = measuring.options();
  options.counters = true;
  const bench::LaunchSetup setup = launch.setup(!list);
  if (plan) check_plan_name(*plan, {job.source, launch.file()}, line.json());

  TunedKernel tuned{job.source, setup.kernel, plan.value_or(""), compile_args_of(job, arch)};
  job.arch = arch && arch != "native" ? *arch : measuring.arch();
  check_job(job);
  job.emit = Emit::ptx;
  if (!is_ptx(job.source)) job.options.emplace_back("-lineinfo");
  instantiate(job, setup.kernel);
  Cache cache(options.cache);
  const VariantSource source(cache, job, ptx_of(cache, job));
  const ptx::Function& kernel = source.kernel(setup.kernel);
  if (list) {
    const KernelOutline outline = outline_of(source, kernel);
    print(line.json() ? to_json(outline) : to_text(outline));
    return 0;
  }

  bench::Tuning tuning;
  {
    const OutputDropped quiet;
    tuning = bench::tune(options, source, setup, end_with_the_kernel);
  }
  const std::string name = ptx::plain_name(kernel.name->text);
  if (tuned.name.empty()) tuned.name = name;
  if (!plan && tuning.has_winner) tuned.plan = default_plan_for(name);
  reserve_output_for(tuned.plan, false);
  // Print the results first, so that they are not lost if the plan cannot be written.
  print(line.json() ? to_json(tuning, tuned) : to_text(tuning, tuned, all));
  for (ModeRule& rule : tuning.rules) rule.kernel = tuned.name;
  if (!tuned.plan.empty()) replace_file(tuned.plan, plan_as_json(tuning.rules, tuning.carveout));
  return 0;
}

}  // namespace gcache::cli

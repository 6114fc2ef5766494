#include <algorithm>

#include "api/state.hpp"
#include "base/text.hpp"
#include "compilers/moded.hpp"

namespace gcache {
namespace {

Answer without_cache(Compilation& compilation, const char* reason) {
  Answer answer{compilation.run(), {}};
  answer.event.outcome = Outcome::uncached;
  answer.event.reason = reason;
  return answer;
}

template <class Compiler>
CompileResult result_of(Compiler&& compilation, const CompileJob& job, CacheState& state) {
  Engine* engine = only_rewrites(job) ? nullptr : state.engine();
  auto [product, event] =
      engine != nullptr ? engine->get(compilation)
                        : without_cache(compilation, only_rewrites(job) ? "it needs no compiler"
                                                                        : "the cache is off");

  CompileResult result;
  result.succeeded = product.succeeded;
  result.outcome = event.outcome;
  result.reason = std::move(event.reason);
  if (event.id) result.id = to_hex(view(*event.id));
  result.arch = job.arch;
  for (Output& output : product.outputs) {
    if (output.role == log_role) {
      result.log += output.bytes;
    } else if (output.role == accesses_role) {
      result.accesses = decode_accesses(output.bytes);
    } else if (output.role == lowered_name_role) {
      result.lowered_names[output.name] = output.bytes;
    } else if (output.role == name_of(job.emit)) {
      result.code = std::move(output.bytes);
    }
  }
  if (!product.succeeded) result.hint = compilation.hint();
  std::vector<std::string>& headers = result.headers = std::move(product.files_read);
  if (!std::is_sorted(headers.begin(), headers.end())) std::sort(headers.begin(), headers.end());
  headers.erase(std::unique(headers.begin(), headers.end()), headers.end());
  result.compile_seconds = static_cast<double>(product.milliseconds) / 1000;
  return result;
}

}  // namespace

CompileResult Cache::compile(const CompileJob& job) {
  CompileJob resolved = job;
  if ((job.arch.empty() || job.arch == "native") && !only_rewrites(job))
    resolved.arch = state_->gpu_arch();
  check_job(resolved);
  if (job.modes.empty() && !is_ptx(job.source)) {
    return result_of(NvrtcCompilation(resolved, state_->toolkit()), resolved, *state_);
  }
  const auto toolkit = [&]() -> const Toolkit& { return state_->toolkit(); };
  return result_of(ModedCompilation(resolved, toolkit), resolved, *state_);
}

}  // namespace gcache

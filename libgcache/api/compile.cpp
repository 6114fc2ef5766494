#include <algorithm>

#include "api/state.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc.hpp"

namespace gcache {
namespace {

Answer without_cache(Compilation& compilation) {
  Answer answer{compilation.run(), {}};
  answer.event.outcome = Outcome::uncached;
  answer.event.reason = "the cache is off";
  return answer;
}

}  // namespace

CompileResult Cache::compile(const CompileJob& job) {
  CompileJob resolved = job;
  if (job.arch.empty() || job.arch == "native") resolved.arch = state_->gpu_arch();
  check_job(resolved);
  NvrtcCompilation compilation(resolved, state_->toolkit());
  Engine* engine = state_->engine();
  auto [product, event] = engine != nullptr ? engine->get(compilation) : without_cache(compilation);

  CompileResult result;
  result.succeeded = product.succeeded;
  result.outcome = event.outcome;
  result.reason = std::move(event.reason);
  if (event.id) result.id = to_hex(view(*event.id));
  result.arch = resolved.arch;
  for (Output& output : product.outputs) {
    if (output.role == log_role) {
      result.log = std::move(output.bytes);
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

}  // namespace gcache

#include "compilers/nvcc/compilation.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "compilers/nvcc/facts.hpp"
#include "compilers/nvcc/request.hpp"
#include "preload/guest.hpp"

namespace gcache {
namespace {

// Without the library of `gcache run`, which would take ptxas over.
std::string others_preloaded() {
  std::vector<std::string> libraries;
  const std::string list = setting("LD_PRELOAD").value_or("");
  for (const std::string_view library : split(list, ':')) {
    if (!library.empty() && base_name(library) != preload_library) libraries.emplace_back(library);
  }
  return join(libraries, ":");
}

}  // namespace

NvccCompilation::NvccCompilation(NvccCommand command, const std::string& base_folder, Runner runner)
    : command_(std::move(command)),
      roots_(roots_of(command_, base_folder)),
      outputs_(command_, roots_),
      request_(request_of(command_, roots_)),
      runner_(std::move(runner)) {
  for (const std::string& operand : command_.operands) {
    if (source_name_.empty() && base_name(operand).starts_with(request_.label.name))
      source_name_ = operand;
  }
  if (std::string libraries = others_preloaded(); !libraries.empty()) {
    request_.arguments.push_back({"preloaded library", std::move(libraries), {}});
  }
}

const Request& NvccCompilation::request(DigestMemo& memo) {
  request_.compiler_digest = nvcc_.digest(memo);
  return request_;
}

std::optional<std::string> NvccCompilation::fact(const std::string& name) const {
  return measure_fact(name, command_, roots_);
}

void NvccCompilation::prepare(const std::function<std::vector<Entry>()>& relatives) {
  offer_stages(scratch_.emplace().path(), relatives());
}

Product NvccCompilation::run() {
  const auto start = std::chrono::steady_clock::now();
  // gcc looks for headers beside the files there, so nothing else may be in it.
  if (!scratch_) scratch_.emplace();
  const TreeLog log;
  std::map<std::string, std::string> variables = log.variables();
  if (const std::string others = others_preloaded(); !others.empty())
    variables["LD_PRELOAD"] += ":" + others;
  variables["TMPDIR"] = variables[stage_folder_variable] = scratch_->path();
  variables[stage_server_variable] = "/proc/" + std::to_string(getpid()) + "/exe";
  std::vector<std::string> words{command_.program};
  words.insert(words.end(), command_.words.begin(), command_.words.end());
  const File out = File::in_memory("nvcc's output");
  const File errors = File::in_memory("nvcc's errors");
  const int status = runner_(words, variables, out, errors);

  Product product;
  product.milliseconds = milliseconds_since(start);
  product.succeeded = status == 0;
  const std::vector<Output> streams{{stdout_role, "", out.contents()},
                                    {stderr_role, "", errors.contents()}};
  Tree tree = log.read(command_.program);
  const std::set<std::string> spared = tree.spared;
  try {
    if (product.succeeded) run_ = examine_run(std::move(tree), streams, outputs_, scratch_->path());
    collect(product);
  } catch (const Uncacheable& cause) {
    obstacle_ = cause;
  } catch (const Error& error) {
    obstacle_.emplace(uncached::unobserved, error.what());
  }
  for (const std::string& path : spared) unlink(path.c_str());
  scratch_.reset();
  // If this throws, nvcc runs again and tells of the trouble in its own words.
  print_streams(streams);
  status_ = status;
  return product;
}

void NvccCompilation::collect(Product& product) {
  product.outputs = run_.outputs;
  for (Output& output : product.outputs) {
    if (outputs_.is_report(output)) outputs_.mark_paths(output);
  }
  for (const Stage& stage : run_.stages) {
    product.outputs.push_back(stage.output);
    ++(stage.was_reused ? product.stages.reused : product.stages.run);
  }
}

std::vector<Input> NvccCompilation::inputs(const Product& /*product*/, DigestMemo& memo) {
  if (obstacle_) throw Uncacheable(*obstacle_);
  nvcc_.check_unchanged();
  return inputs_of(run_, command_, outputs_, request_, roots_, memo);
}

}  // namespace gcache

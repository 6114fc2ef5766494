#include "plan_option.hpp"

#include "base/environment.hpp"
#include "session/plans.hpp"
#include "session/variables.hpp"
#include "terminal.hpp"

namespace gcache::cli {

PlanOption::PlanOption(CommandLine& line) {
  line.option("--modes", "PLAN", file_, "Set the cache modes of a plan in what is compiled");
}

std::string PlanOption::path() const try {
  const auto file = file_ ? expanded_path(*file_, "--modes") : get_env_path(modes_variable);
  if (!file) return {};
  const ptx::Plan plan = read_shared_plan(*file);
  if (plan.carveout) {
    print_warning(*file + " has a carve-out, but names no kernel for it; call " +
                  ptx::carveout_call("kernel", *plan.carveout));
  }
  return plan.rules.empty() ? "" : absolute_path(*file);
} catch (const Error& error) {
  if (file_) throw;
  print_warning(std::string(modes_variable) + " is ignored: " + error.what());
  return {};
}

void set_caches_aside(const std::string& path, frameworks::CarryOptions& carry) {
  if (path.empty()) return;
  carry.cold = true;
  carry.follows_program = false;
  carry.depends_on.push_back(path);
}

}  // namespace gcache::cli

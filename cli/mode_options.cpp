#include "mode_options.hpp"

#include <array>
#include <climits>
#include <map>

#include "base/errors.hpp"
#include "ptx/modes.hpp"
#include "ptx/plan.hpp"
#include "terminal.hpp"

namespace gcache::cli {

ModeOptions::ModeOptions(CommandLine& line) {
  line.option("--ld-mode", "MODE", load_,
              "For global loads: ca, cg, cs, lu, cv, nc or no_allocate");
  line.option("--st-mode", "MODE", store_, "For global stores: wb, cg, cs or wt");
  line.repeated("--kernel", "NAME", kernels_, "Set those modes in this kernel only");
  line.repeated("--read-only", "N", read_only_,
                "For nc: nothing writes the data of this argument (from 0)");
  line.repeated("--modes", "PLAN", plans_, "Set the modes of a plan from `gcache gbench tune`");
}

std::vector<ModeRule> ModeOptions::rules() const {
  ModeRule rule;
  if (load_) rule.load = ptx::load_mode_named(*load_);
  if (store_) rule.store = ptx::store_mode_named(*store_);
  rule.read_only = argument_numbers(read_only_, "--read-only");
  if (!rule.read_only.empty() && rule.load != LoadMode::nc)
    throw_usage("--read-only is for --ld-mode nc");
  if (!kernels_.empty() && !load_ && !store_)
    throw_usage("--kernel is for --ld-mode and --st-mode");

  std::vector<ModeRule> rules;
  if (kernels_.empty() && (load_ || store_)) rules.push_back(rule);
  for (const std::string& kernel : kernels_) {
    if (kernel.empty()) throw_usage("the name after --kernel is empty");
    rules.emplace_back(rule).kernel = kernel;
  }
  for (const std::string& file : plans_) {
    const ptx::Plan plan = ptx::read_plan(file);
    const auto warn_of_carveout = [&](const std::string& kernel, std::optional<int> percent) {
      if (!percent) return;
      print_warning(file + " also has a carve-out, which no code can hold; call " +
                    ptx::carveout_call(kernel, *percent));
    };
    for (const ptx::PlanRule& planned : plan.rules) {
      if (!planned.code.empty())
        throw_usage(file + " ties a rule to its code; apply it by `gcache run` or GCACHE_MODES");
      rules.push_back(planned);
      warn_of_carveout(planned.kernel, planned.carveout);
    }
    warn_of_carveout("kernel", plan.carveout);
  }
  // A plan without a winner has no rules. Add one that changes nothing, so that the compile takes
  // the same route as with any other plan.
  if (rules.empty() && !plans_.empty()) rules.emplace_back();
  return rules;
}

std::vector<unsigned> argument_numbers(const std::vector<std::string>& words,
                                       const std::string& option) {
  std::vector<unsigned> numbers;
  for (const std::string& word : split_commas(words)) {
    const auto number = parse_number(word);
    if (!number || *number > UINT_MAX)
      throw_usage(option + ": '" + printable(word) +
                  "' is not the number of an argument; they count from 0");
    numbers.push_back(static_cast<unsigned>(*number));
  }
  return numbers;
}

std::string describe_changes(const std::vector<MemoryAccess>& accesses) {
  std::array<std::uint64_t, 2> changed{};
  for (const MemoryAccess& access : accesses) {
    if (access.left_alone.empty()) ++changed.at(access.is_store ? 1 : 0);
  }
  return "changed " + counted(changed[0], "load", "loads") + " and " +
         counted(changed[1], "store", "stores") + describe_left_alone(accesses);
}

std::string describe_left_alone(const std::vector<MemoryAccess>& accesses) {
  std::map<std::string, unsigned> counts;
  for (const MemoryAccess& access : accesses) ++counts[access.left_alone];
  counts.erase("");
  std::string text;
  for (const auto& [reason, count] : counts)
    text += "; left " + std::to_string(count) + " alone (" + printable(reason) + ")";
  return text;
}

}  // namespace gcache::cli

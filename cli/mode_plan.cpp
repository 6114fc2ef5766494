#include "mode_plan.hpp"

#include "json_values.hpp"
#include "ptx/modes.hpp"
#include "ptx/plan.hpp"

namespace gcache::cli {
namespace {

Json json_of_rule(const ModeRule& rule) {
  const Json all{{"kernel", or_null(rule.kernel)},
                 {"file", or_null(rule.file)},
                 {"line", or_null(rule.line)},
                 {"argument", or_null(rule.argument)},
                 {"access", or_null(rule.access)},
                 {"ld_mode", or_null(std::string(ptx::name_of(rule.load)))},
                 {"st_mode", or_null(std::string(ptx::name_of(rule.store)))},
                 {"read_only", rule.read_only}};
  Json given;
  for (const auto& [name, value] : all.items()) {
    if (!value.empty()) given[name] = value;
  }
  return given;
}

}  // namespace

std::string plan_as_json(const std::vector<ModeRule>& rules, std::optional<int> carveout) {
  return document({{"gcache_plan", ptx::plan_version},
                   {"rules", array_of(rules, json_of_rule)},
                   {"carveout", or_null(carveout)}});
}

std::string carveout_call(const std::string& kernel, int percent) {
  return "cudaFuncSetAttribute(" + printable(kernel) +
         ", cudaFuncAttributePreferredSharedMemoryCarveout, " + std::to_string(percent) + ")";
}

}  // namespace gcache::cli

#include "mode_plan.hpp"

#include "json_values.hpp"
#include "ptx/modes.hpp"

namespace gcache::cli {
namespace {

Json json_of_rule(const ptx::PlanRule& rule) {
  const Json all{{"kernel", or_null(rule.kernel)},
                 {"file", or_null(rule.file)},
                 {"line", or_null(rule.line)},
                 {"argument", or_null(rule.argument)},
                 {"access", or_null(rule.access)},
                 {"ld_mode", or_null(std::string(ptx::name_of(rule.load)))},
                 {"st_mode", or_null(std::string(ptx::name_of(rule.store)))},
                 {"read_only", rule.read_only},
                 {"carveout", or_null(rule.carveout)},
                 {"code", or_null(rule.code)}};
  Json given;
  for (const auto& [name, value] : all.items()) {
    if (!value.empty()) given[name] = value;
  }
  return given;
}

}  // namespace

std::string plan_as_json(const ptx::Plan& plan) {
  return document({{"gcache_plan", ptx::plan_version},
                   {"rules", array_of(plan.rules, json_of_rule)},
                   {"carveout", or_null(plan.carveout)}});
}

}  // namespace gcache::cli

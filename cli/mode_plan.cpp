#include "mode_plan.hpp"

#include "json_reader.hpp"
#include "json_values.hpp"
#include "ptx/modes.hpp"

namespace gcache::cli {
namespace {

constexpr unsigned plan_version = 1;

ModeRule rule_from(const Field& in) {
  in.allow_only(
      {"kernel", "file", "line", "argument", "access", "ld_mode", "st_mode", "read_only"});
  const auto number = [](const Field& field) { return field.whole_number(); };
  const auto position = [](const Field& field) {
    field.require(field.is_null() || field.whole_number() > 0, "a number from 1 on");
    return field.is_null() ? 0 : field.whole_number();
  };
  ModeRule rule;
  if (!in["ld_mode"].is_null()) rule.load = ptx::load_mode_named(in["ld_mode"].text());
  if (!in["st_mode"].is_null()) rule.store = ptx::store_mode_named(in["st_mode"].text());
  in.require(!in["ld_mode"].is_null() || !in["st_mode"].is_null(),
             "a rule with ld_mode or st_mode");
  rule.kernel = in["kernel"].text_or_empty();
  rule.file = base_name(in["file"].text_or_empty());
  rule.line = position(in["line"]);
  rule.access = position(in["access"]);
  if (!in["argument"].is_null()) rule.argument = number(in["argument"]);
  if (!in["read_only"].is_null()) rule.read_only = in["read_only"].list(number);
  return rule;
}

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

ModePlan read_plan(const std::string& file) {
  ModePlan plan;
  read_json(file, "plan of cache modes", [&](const Field& in) {
    in["gcache_plan"].require(in["gcache_plan"].whole_number() == plan_version,
                              "1, the only version that this gcache reads");
    in.allow_only({"gcache_plan", "rules", "carveout"});
    plan.rules = in["rules"].list(rule_from);
    if (in["carveout"].is_null()) return;
    in["carveout"].require(in["carveout"].whole_number() <= 100, "a percentage");
    plan.carveout = in["carveout"].whole_number();
  });
  return plan;
}

std::string to_json(const ModePlan& plan) {
  return document({{"gcache_plan", plan_version},
                   {"rules", array_of(plan.rules, json_of_rule)},
                   {"carveout", or_null(plan.carveout)}});
}

std::string carveout_call(const std::string& kernel, int percent) {
  return "cudaFuncSetAttribute(" + printable(kernel) +
         ", cudaFuncAttributePreferredSharedMemoryCarveout, " + std::to_string(percent) + ")";
}

}  // namespace gcache::cli

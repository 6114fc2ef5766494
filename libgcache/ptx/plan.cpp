#include "ptx/plan.hpp"

#include "base/json_reader.hpp"
#include "base/sha256.hpp"
#include "ptx/modes.hpp"
#include "ptx/rewrite.hpp"

namespace gcache::ptx {
namespace {

std::optional<int> carveout_from(const Field& in) {
  if (in.is_null()) return std::nullopt;
  in.require(in.is_whole_number() && in.whole_number() <= 100, "a percentage");
  return in.whole_number();
}

PlanRule rule_from(const Field& in) {
  in.allow_only({"kernel", "file", "line", "argument", "access", "ld_mode", "st_mode", "read_only",
                 "code", "carveout"});
  const auto number = [](const Field& field) { return field.whole_number(); };
  const auto position = [](const Field& field) {
    field.require(field.is_null() || field.whole_number() > 0, "a number from 1 on");
    return field.is_null() ? 0 : field.whole_number();
  };
  PlanRule rule;
  if (!in["ld_mode"].is_null()) rule.load = load_mode_named(in["ld_mode"].text());
  if (!in["st_mode"].is_null()) rule.store = store_mode_named(in["st_mode"].text());
  rule.carveout = carveout_from(in["carveout"]);
  in.require(!in["ld_mode"].is_null() || !in["st_mode"].is_null() || rule.carveout,
             "a rule with ld_mode or st_mode, or with a carveout");
  rule.kernel = rule.carveout ? in["kernel"].text() : in["kernel"].text_or_empty();
  rule.file = base_name(in["file"].text_or_empty());
  rule.line = position(in["line"]);
  rule.access = position(in["access"]);
  if (!in["argument"].is_null()) rule.argument = number(in["argument"]);
  if (!in["read_only"].is_null()) rule.read_only = in["read_only"].list(number);
  rule.code = in["code"].text_or_empty();
  // A mistyped target would pass for another architecture, and switch the rule off in silence.
  const std::string target = rule.code.substr(0, rule.code.find(':'));
  in["code"].require(in["code"].is_null() || (!rule.code.empty() && target == rule.code) ||
                         (target.starts_with("sm_") && parse_number(target.substr(3))),
                     "like sm_90:1f2e3d4c5b6a7988");
  return rule;
}

}  // namespace

std::string describe(const PlanRule& rule) {
  return describe(static_cast<const ModeRule&>(rule)) +
         (rule.carveout ? ", carve-out " + std::to_string(*rule.carveout) : "");
}

std::string carveout_call(const std::string& kernel, int percent) {
  return "cudaFuncSetAttribute(" + printable(replaced(kernel, "(anonymous namespace)::", "")) +
         ", cudaFuncAttributePreferredSharedMemoryCarveout, " + std::to_string(percent) + ")";
}

std::string Plan::digest() const {
  Sha256 hash;
  hash.add(rewriter_version);
  // No text of a rule has a line end.
  for (const PlanRule& rule : rules) hash.add("\n").add(describe(rule)).add("\n").add(rule.code);
  return to_hex(view(hash.finish()).substr(0, 16));
}

Plan read_plan(const std::string& file) {
  Plan plan;
  read_json(file, "plan of cache modes", [&](const Field& in) {
    in["gcache_plan"].require(in["gcache_plan"].whole_number() == plan_version,
                              "1, the only version that this gcache reads");
    in.allow_only({"gcache_plan", "rules", "carveout"});
    plan.rules = in["rules"].list(rule_from);
    plan.carveout = carveout_from(in["carveout"]);
  });
  return plan;
}

}  // namespace gcache::ptx

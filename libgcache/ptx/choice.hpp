// What the rules ask of each access, and whether it can be had.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "ptx/flow.hpp"
#include "ptx/modes.hpp"
#include "ptx/names.hpp"

namespace gcache::ptx {

// For one function.
struct Choice {
  std::vector<Edit> edits;
  std::vector<MemoryAccess> accesses;
};

class Chooser {
 public:
  // Throws a usage error for a rule that names what the unit does not have.
  Chooser(const Unit& unit, const std::vector<ModeRule>& rules, const LoweredNames& lowered);

  // For whoever calls it: by the rules that name no kernel.
  Choice for_any_caller(const Function& function);
  // For the kernel and all that it calls. Throws if it writes what a rule says that it only reads.
  std::map<const Function*, Choice> for_kernel(const Function& kernel);
  // Throws for a rule that points to certain accesses, and has not met any.
  void check_all_rules_met() const;

 private:
  struct Rule {
    const ModeRule* asked = nullptr;
    const Function* kernel = nullptr;
    bool was_met = false;
  };
  struct Caller {
    const Function* kernel = nullptr;
    std::optional<Flow> flow;
    bool writes = true;
    std::set<const Instruction*> read_only;
  };

  void find_read_only_data(Caller& caller, const std::vector<const Function*>& reached) const;
  Choice choose(const Function& function, const Caller& caller);

  const Unit& unit_;
  std::vector<Rule> rules_;
  std::map<const Function*, unsigned> accesses_before_;
};

}  // namespace gcache::ptx

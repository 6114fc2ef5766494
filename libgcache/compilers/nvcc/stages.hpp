// The runs of ptxas inside nvcc.
//
// Each is kept as an entry within the entry of its compile. So it travels and is evicted with that,
// and costs little room, as the object holds the same bytes. On a miss, the stages of the latest
// compiles of that file are laid out in a folder, where each ptxas looks for its own.
#pragma once

#include "cache/compilation.hpp"
#include "compilers/ptxas.hpp"

namespace gcache {

constexpr const char* stage_role = "stage";

struct Stage {
  Output output;
  std::vector<Input> inputs;
  bool was_reused = false;
};

void offer_stages(const std::string& folder, const std::vector<Entry>& relatives);

// Does the work of one ptxas. False if that has to run by itself.
bool serve_stage(const std::string& folder, const PtxasCommand& command, DigestMemo& memo);

// Those that were served, in an order that does not depend on timing.
std::vector<Stage> served_stages(const std::string& folder);

}  // namespace gcache

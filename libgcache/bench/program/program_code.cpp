#include "bench/program/program_code.hpp"

#include <algorithm>
#include <set>

#include "bench/tune/setup.hpp"
#include "bench/tune/sites.hpp"

namespace gcache::bench {
namespace {

std::string obstacle_in(const std::string& text, const std::string& symbol) try {
  const ptx::Unit unit(text);
  const ptx::Function* kernel = unit.function_named(symbol);
  if (kernel == nullptr) return "its PTX only declares it";
  for (const ptx::Function* function : ptx::Unit::reach({kernel})) {
    for (const ptx::Instruction& instruction : function->instructions) {
      if (is_any_of(instruction.opcode->text,
                    {"tex", "tld4", "txq", "suld", "sust", "sured", "suq"}))
        return "it uses a texture or a surface, which cannot be captured";
    }
  }
  const std::vector<MemoryAccess> accesses = accesses_of(unit, *kernel);
  if (!sites_of(accesses).empty()) return {};
  return accesses.empty()
             ? "it has no plain load or store of global memory"
             : "no load or store of it can take a mode (" + accesses.front().left_alone + ")";
} catch (const Error& error) {
  return std::string("its PTX cannot be read: ") + error.what();
}

}  // namespace

// Parsing all modules would take long, and most have no kernel that matters.
ProgramCode::ProgramCode(std::vector<capture::LoggedPtx> modules) : modules_(std::move(modules)) {
  constexpr std::string_view entry = ".entry";
  constexpr std::string_view blank = " \t\r\n";
  for (std::size_t index = 0; index < modules_.size(); ++index) {
    const std::string& text = modules_[index].text;
    for (std::size_t at = 0; (at = text.find(entry, at)) != text.npos;) {
      at = std::min(text.find_first_not_of(blank, at + entry.size()), text.size());
      kernels_.emplace(text.substr(at, text.find_first_of(" \t\r\n({", at) - at), index);
    }
  }
}

std::vector<const capture::LoggedPtx*> ProgramCode::modules_with(const std::string& symbol) const {
  std::vector<const capture::LoggedPtx*> found;
  for (auto [at, end] = kernels_.equal_range(symbol); at != end; ++at)
    found.push_back(&modules_[at->second]);
  return found;
}

std::string ProgramCode::origin_of(const std::string& symbol) const {
  std::set<std::string> origins;
  for (const capture::LoggedPtx* module : modules_with(symbol)) origins.insert(module->origin);
  // A compiler's name comes before "the driver", which may get the same PTX from it.
  return origins.empty() ? "" : *origins.begin();
}

std::string ProgramCode::obstacle_for(const std::string& symbol) const {
  std::string obstacle;
  for (const capture::LoggedPtx* module : modules_with(symbol)) {
    obstacle = obstacle_in(module->text, symbol);
    if (obstacle.empty()) break;
  }
  return obstacle;
}

std::vector<std::string> ProgramCode::variables_for(const std::string& symbol) const {
  std::set<std::string> names;
  for (const capture::LoggedPtx* module : modules_with(symbol)) {
    const ptx::Unit unit(module->text);
    for (const std::string_view name : unit.variables) names.emplace(name);
  }
  return {names.begin(), names.end()};
}

// Without the very cubin, a module of the same signature is a guess. A wrong one does no harm: its
// rules are tied to its code, and the whole program has to gain by them.
void ProgramCode::complete(capture::Capture& capture) const {
  std::vector<const capture::LoggedPtx*> modules = modules_with(capture.symbol);
  std::stable_partition(modules.begin(), modules.end(), [&](const capture::LoggedPtx* module) {
    return !module->cubin.empty() && module->cubin == capture.cubin;
  });
  for (const capture::LoggedPtx* module : modules) {
    const ptx::Unit unit(module->text);
    const ptx::Function* kernel = unit.function_named(capture.symbol);
    if (kernel == nullptr || !takes_arguments(*kernel, capture)) continue;
    capture.ptx = module->text;
    capture.ptxas_options = module->options;
    return;
  }
  throw Error("the PTX of this name is that of another kernel");
}

}  // namespace gcache::bench

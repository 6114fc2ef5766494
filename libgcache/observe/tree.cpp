#include "observe/tree.hpp"

#include <cstring>

#include "base/process.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

void add_to(Program& program, Observation seen) {
  switch (seen.access) {
    case Access::word:
      return program.words.push_back(std::move(seen.name));
    case Access::program_path:
      program.path_variable = seen.name;
      return;
    case Access::library_path:
      program.library_path_variable = seen.name;
      return;
    case Access::served:
      program.was_served = true;
      return;
    case Access::interpreter:
      program.interpreter = seen.name;
      return;
    case Access::library:
      if (!program.libraries.insert(seen.name).second) return;
      [[fallthrough]];
    default:
      program.observations.push_back(std::move(seen));
  }
}

}  // namespace

TreeLog::TreeLog()
    : log_(File::in_memory("the log of file calls")),
      hooks_(File::open(find_helper("libgcache-observe.so"), O_RDONLY)) {
  log_.truncate(tree_log_bytes);
  const TreeLogHead head{0, stamp_of(".").value_or(Stamp())};
  log_.write_at(0, {reinterpret_cast<const char*>(&head), sizeof head});
}

// By descriptor, as LD_PRELOAD cannot hold a path with a space.
std::map<std::string, std::string> TreeLog::variables() const {
  return {{"LD_PRELOAD", hooks_.path_for_others()}, {observe_variable, log_.path_for_others()}};
}

Tree TreeLog::read(const std::string& first_program) const {
  std::uint64_t size = 0;
  std::memcpy(&size, log_.read_at(0, sizeof size).data(), sizeof size);
  Tree tree;
  if (size > tree_log_bytes - sizeof(TreeLogHead)) tree.blind_spot = "it made too many file calls";
  std::map<std::int64_t, std::size_t> program_of;
  std::map<std::string, int> unannounced{{first_program, 1}};
  for_each_record(
      log_.read_at(sizeof(TreeLogHead), std::min(size, tree_log_bytes)), [&](Observation seen) {
        if (seen.access == Access::launch || seen.access == Access::failed_launch) {
          unannounced[seen.name] += seen.access == Access::launch ? 1 : -1;
        } else if (seen.access == Access::spared) {
          tree.spared.insert(seen.name);
        } else if (seen.access == Access::program) {
          program_of[seen.process] = tree.programs.size();
          Program& program = tree.programs.emplace_back();
          program.was_searched = unannounced[seen.name] == 0;
          --unannounced[program.was_searched ? std::string(base_name(seen.name)) : seen.name];
          program.file = std::move(seen);
        } else if (!tree.programs.empty()) {
          if (seen.access == Access::write) tree.spared.erase(seen.name);
          const auto known = program_of.find(seen.process);
          add_to(tree.programs[known != program_of.end() ? known->second : 0], std::move(seen));
        }
      });
  for (const auto& [name, count] : unannounced) {
    if (count < 0 && tree.blind_spot.empty()) tree.blind_spot = name + " was started unseen";
    if (count > 0) tree.blind_spot = name + " is linked statically, or lost its environment";
  }
  return tree;
}

}  // namespace gcache

#include "observe/observation.hpp"

#include <cstring>
#include <set>
#include <unordered_map>

namespace gcache {

std::vector<Observation> read_observations(std::string_view log) {
  std::vector<Observation> observations;
  std::unordered_multimap<std::string_view, AccessRecord> seen;
  while (!log.empty()) {
    AccessRecord record;
    if (log.size() >= sizeof record) std::memcpy(&record, log.data(), sizeof record);
    if (log.size() < sizeof record || log.size() - sizeof record < record.name_size) {
      observations.push_back({{}, "a call that was not logged whole"});
      break;
    }
    const std::string_view name = log.substr(sizeof record, record.name_size);
    log.remove_prefix(sizeof record + name.size());

    bool repeat = false;
    for (auto [earlier, end] = seen.equal_range(name); earlier != end && !repeat; ++earlier) {
      const AccessRecord& other = earlier->second;
      repeat = other.access == record.access && other.error == record.error &&
               other.stamp == record.stamp;
    }
    if (repeat) continue;
    seen.emplace(name, record);
    observations.push_back({record, std::string(name)});
  }
  return observations;
}

std::vector<std::string> files_read(const std::vector<Observation>& observations) {
  std::set<std::string> paths;
  for (const Observation& observation : observations) {
    if (observation.read_a_file()) paths.insert(observation.name);
  }
  return {paths.begin(), paths.end()};
}

}  // namespace gcache

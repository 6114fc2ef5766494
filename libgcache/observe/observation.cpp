#include "observe/observation.hpp"

#include <cstring>
#include <map>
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
  std::map<std::pair<std::uint64_t, std::uint64_t>, const std::string*> first_names;
  for (const Observation& seen : observations) {
    if (!seen.stamp.is_file()) continue;
    const std::string& first =
        *first_names.try_emplace({seen.stamp.device, seen.stamp.inode}, &seen.name).first->second;
    if (seen.read_a_file() || first != seen.name) paths.insert({first, seen.name});
  }
  return {paths.begin(), paths.end()};
}

}  // namespace gcache

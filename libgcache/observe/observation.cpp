#include "observe/observation.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <set>
#include <unordered_map>

#include "base/errors.hpp"

namespace gcache {

std::string encode_record(Access access, std::string_view name, int error, const Stamp& stamp,
                          std::int64_t time, std::uint64_t checksum) {
  const AccessRecord record{access, error, name.size(), time, stamp, getpid(), checksum};
  return std::string(reinterpret_cast<const char*>(&record), sizeof record).append(name);
}

void for_each_record(std::string_view log, const std::function<void(Observation)>& visit) {
  while (!log.empty()) {
    AccessRecord record;
    if (log.size() >= sizeof record) std::memcpy(&record, log.data(), sizeof record);
    if (log.size() < sizeof record || log.size() - sizeof record < record.name_size) {
      return visit({{}, "a call that was not logged whole"});
    }
    visit({record, std::string(log.substr(sizeof record, record.name_size))});
    log.remove_prefix(sizeof record + record.name_size);
  }
}

std::vector<Observation> without_repeats(std::vector<Observation> observations) {
  std::vector<Observation> kept;
  std::unordered_multimap<std::string, std::size_t> seen_at;
  for (Observation& seen : observations) {
    bool repeat = false;
    for (auto [earlier, end] = seen_at.equal_range(seen.name); earlier != end && !repeat;
         ++earlier) {
      Observation& other = kept[earlier->second];
      repeat = other.access == seen.access && other.error == seen.error &&
               other.stamp == seen.stamp && other.checksum == seen.checksum;
      // The calls of several programs are not in the order of their times.
      if (repeat) other.time = std::min(other.time, seen.time);
    }
    if (repeat) continue;
    seen_at.emplace(seen.name, kept.size());
    kept.push_back(std::move(seen));
  }
  return kept;
}

std::vector<Observation> read_observations(std::string_view log) {
  std::vector<Observation> observations;
  for_each_record(log, [&](Observation seen) { observations.push_back(std::move(seen)); });
  return without_repeats(std::move(observations));
}

bool has_resource_error(const std::vector<Observation>& observations) {
  return std::ranges::any_of(observations,
                             [](const Observation& seen) { return is_resource_error(seen.error); });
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

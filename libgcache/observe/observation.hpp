// Decodes and queries the log that the hooks write. hooks.hpp defines its layout.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "observe/hooks.hpp"

namespace gcache {

// One logged call: its record, and the path or other name that followed the record.
struct Observation : AccessRecord {
  std::string name;

  [[nodiscard]] bool read_a_file() const {
    return access == Access::read && error == 0 && stamp.is_file();
  }
  // Returns whether it opened a pipe, a socket or a terminal, which need not give the same bytes to
  // a second run.
  [[nodiscard]] bool read_a_stream() const {
    return access == Access::read && error == 0 && !stamp.is_file() && !stamp.is_directory() &&
           name != "/dev/null" && name != "/dev/urandom" && name != "/dev/tty";
  }
  [[nodiscard]] bool is_about_path() const {
    return access != Access::variable && access != Access::clock && access != Access::unobservable;
  }
};

// Returns one record of this process, as the hooks would log it. `time` is AccessRecord::time.
std::string encode_record(Access access, std::string_view name, int error = 0,
                          const Stamp& stamp = {}, std::int64_t time = 0,
                          std::uint64_t checksum = 0);
// Calls `visit` for each record of `log`, in order. A truncated last record is reported as an
// Access::unobservable, so a corrupt log makes the compile uncacheable instead of throwing.
void for_each_record(std::string_view log, const std::function<void(Observation)>& visit);
// Removes each observation that has the same name, access, error, stamp and checksum as an earlier
// one. The rest keep their order.
std::vector<Observation> without_repeats(std::vector<Observation> observations);
// Decodes `log` as for_each_record does, and removes the repeats.
std::vector<Observation> read_observations(std::string_view log);

// Returns whether a call failed for lack of a resource, such as descriptors or memory. The same
// compile without gcache might have had enough.
bool has_resource_error(const std::vector<Observation>& observations);

// Returns the paths of the files whose contents mattered, sorted and without duplicates. A file
// that was seen under several names is listed under all of them, because with `#pragma once` a
// compiler examines a second name, recognises the file, and does not open it again.
std::vector<std::string> files_read(const std::vector<Observation>& observations);

}  // namespace gcache

#include "base/table.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gcache/memory.hpp"

namespace gcache {

std::string MemoryReport::text() const {
  Table rows{{"label", "temporaries", "objects", "on device", "not evictable", "on host"}};
  for (const Label& item : labels) {
    rows.push_back({printable(item.label), std::to_string(item.temporaries),
                    std::to_string(item.objects), format_size(item.device_bytes),
                    format_size(item.fixed_bytes), format_size(item.host_bytes)});
  }
  rows.push_back(
      {"(freed lazily)", "", "", format_size(lazy_bytes), "", format_size(lazy_host_bytes)});
  rows.push_back({"(all)", "", "", format_size(device_bytes)});
  return table(rows, {1, 2, 3, 4, 5}) +
         (budget == MemorySettings().budget ? "no budget" : "budget " + format_size(budget)) +
         "; at most " + format_size(peak_device_bytes) + " held; " +
         counted(allocations, "allocation", "allocations") + ", " +
         counted(reuses, "reuse", "reuses") + ", " + counted(evictions, "eviction", "evictions") +
         "\n";
}

}  // namespace gcache

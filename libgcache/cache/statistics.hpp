// The counters that `gcache status` shows.
#pragma once

#include "cache/counter_file.hpp"
#include "cache/event.hpp"

namespace gcache {

// Adds one compile, or one stage of a compile, to the counters.
void count_event(CounterValues& counters, const Event& event);
// Counts items of a framework's cache: a hit is one that was restored, and a miss one that is new.
// `transfers` of them came from the remote or went to it.
void count_items(CounterValues& counters, Outcome outcome, std::uint64_t count,
                 std::uint64_t transfers);
// Returns a Status in which only the fields that come from counters are filled in.
Status status_of(CounterValues counters);

}  // namespace gcache

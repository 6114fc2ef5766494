// Turns the rows of a report into the sentences of its summary.
#pragma once

#include <string>
#include <vector>

#include "bench/report.hpp"

namespace gcache::bench {

// Says which modes beat the default in the rows of `gbench modes`, where they did, and how to get
// them in one's own code. The result ends with cautions(rows).
std::vector<std::string> advise(const std::vector<Row>& rows);

// Returns a sentence for each reason to distrust the rows: throttling and high noise. The result is
// empty if there is no such reason.
std::vector<std::string> cautions(const std::vector<Row>& rows);

}  // namespace gcache::bench

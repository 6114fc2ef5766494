#pragma once

#include <string>
#include <vector>

#include "bench/report.hpp"

namespace gcache::bench {

// What won where in the rows of `gbench modes`, and how to get it.
std::vector<std::string> advise(const std::vector<Row>& rows);

// Why some of these rows deserve less trust, if they do.
std::vector<std::string> cautions(const std::vector<Row>& rows);

}  // namespace gcache::bench

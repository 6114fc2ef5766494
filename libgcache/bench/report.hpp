// What any gbench command finds. Text, JSON, CSV and HTML are all made from this.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/statistics.hpp"

namespace gcache::bench {

// Of one launch. A rate is a share from 0 to 1, and absent if nothing went that way.
struct Counters {
  std::optional<double> l1_hit_rate;
  std::optional<double> texture_hit_rate;
  std::optional<double> l2_hit_rate;
  double dram_bytes = 0;
  // What the kernel's loads and stores asked for; not from a counter.
  double requested_bytes = 0;
  double occupancy = 0;
};

struct Cell {
  std::string mode;
  // Absent if it could not be run; the note says why.
  std::optional<Measurement> value;
  std::string note;
  std::optional<Counters> counters;
};

// One pattern on one working set. The first cell has a value, and is the others' baseline.
struct Row {
  std::string pattern;
  // "L1", "L2", "DRAM", or a size.
  std::string set;
  std::uint64_t bytes = 0;
  std::string unit;
  // Why the clocks were held down, if they were.
  std::string throttled;
  std::vector<Cell> cells;
};

// Absent for the baseline, and for a cell without a value.
std::optional<Comparison> against_baseline(const Row& row, const Cell& cell);
// "read, DRAM (2.0 GiB)".
std::string title_of(const Row& row);

struct Figure {
  std::string name;
  std::string label;
  std::string unit;
  Measurement value;
};

struct Finding {
  std::string name;
  std::string question;
  bool answer = false;
  std::string evidence;
};

struct CurvePoint {
  std::uint64_t bytes = 0;
  double cycles = 0;
};

// Latency against working set, smallest first.
struct Curve {
  std::string path;
  std::vector<CurvePoint> points;
};

struct DeviceInfo {
  std::string name;
  std::string arch;
  std::uint64_t sms = 0;
  std::uint64_t l2_bytes = 0;
  std::uint64_t memory_bytes = 0;
  // The newest CUDA that the driver supports, such as "13.0".
  std::string driver_cuda;
};

struct Report {
  // "modes", "probe" or "memory".
  std::string command;
  std::string version;
  DeviceInfo device;
  double seconds = 0;
  std::vector<Row> rows;
  std::vector<Figure> figures;
  std::vector<Finding> findings;
  std::vector<Curve> curves;
  // Plain sentences.
  std::vector<std::string> summary;
};

// Three or more digits, such as "3187" or "20.2".
std::string format_figure(double value);
// Takes a share: "12%" and "0.4%", or from 50% on "2.5x".
std::string format_gain(double share);
// "12% faster", "2.5x slower", "same". Both ways it is the faster one's gain over the slower.
std::string describe(const Comparison& comparison);

}  // namespace gcache::bench

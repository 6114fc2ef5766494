// The results of a gbench command, as plain data. The text, JSON, CSV and HTML outputs are all made
// from a Report.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bench/statistics.hpp"

namespace gcache::bench {

// The performance counters of one launch. A hit rate is a fraction from 0 to 1, or std::nullopt if
// no access went through that cache.
struct Counters {
  std::optional<double> l1_hit_rate;
  std::optional<double> texture_hit_rate;
  std::optional<double> l2_hit_rate;
  double dram_bytes = 0;
  // The bytes that the kernel's loads and stores asked for. This is computed, not read from a
  // counter.
  double requested_bytes = 0;
  // The achieved occupancy, from 0 to 1.
  double occupancy = 0;
};

// The result of one mode within a Row.
struct Cell {
  std::string mode;
  // In the row's unit. It is std::nullopt if the mode could not be run, and `note` then says why.
  std::optional<Measurement> value;
  std::string note;
  std::optional<Counters> counters;
};

// The results of one pattern on one working set. The first cell always has a value, and is the
// baseline for the others.
struct Row {
  std::string pattern;
  // The name of the working set: "L1", "L2", "DRAM", or a size.
  std::string set;
  std::uint64_t bytes = 0;
  std::string unit;
  // Why the GPU was throttled during this row, or empty if it was not.
  std::string throttled;
  std::vector<Cell> cells;
};

// Compares `cell`, which must be an element of `row.cells`, with the row's baseline. Returns
// std::nullopt for the baseline itself, and for a cell without a value.
std::optional<Comparison> against_baseline(const Row& row, const Cell& cell);

// Returns a title such as "read, DRAM (2.0 GiB)".
std::string title_of(const Row& row);

// A single measured quantity, such as the size of L1. `name` is for scripts, and `label` is for
// people.
struct Figure {
  std::string name;
  std::string label;
  std::string unit;
  Measurement value;
};

// The answer to a yes-or-no question about the caches, with the timings that support it.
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

// Load latency as a function of the working set. The points are sorted by size, smallest first.
struct Curve {
  // The kind of load that was measured: "loads" or "texture".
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
  // The subcommand that made the report: "modes", "probe", "memory" or "tune".
  std::string command;
  std::string version;
  DeviceInfo device;
  // How long the command took.
  double seconds = 0;
  std::vector<Row> rows;
  std::vector<Figure> figures;
  std::vector<Finding> findings;
  std::vector<Curve> curves;
  // The conclusions, in plain sentences.
  std::vector<std::string> summary;
};

// Formats a value with up to two decimals, to give three digits where it can, as in "3187", "20.2"
// and "1.50".
std::string format_figure(double value);

// Formats a fraction as a percentage, such as "12%" or "0.4%". From 50% on it gives a factor
// instead, such as "2.5x".
std::string format_gain(double share);

// Returns a phrase such as "12% faster", "2.5x slower" or "same". In both directions, the number is
// the gain of the faster side over the slower.
std::string describe(const Comparison& comparison);

}  // namespace gcache::bench

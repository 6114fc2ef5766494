// How `gbench tune` talks to the recorder, the library that the CUDA driver loads into each process
// of the program. They share a directory for each run. It holds one request, and the recorder adds
// a trace of each process's launches, the captures that were asked for, and notes on what went
// wrong.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/codec.hpp"

namespace gcache::capture {

constexpr const char* recorder_library = "libgcache-recorder.so";
// This holds the path of the directory.
constexpr const char* recording_variable = "GCACHE_RECORDING";

// The grid's x, y and z, and then the block's.
using Dimensions = std::array<std::uint32_t, 6>;

// One launch to capture.
struct Wanted {
  std::string symbol;
  Dimensions dimensions{};
  // How many launches of this kernel with these dimensions come before it in its process.
  std::uint64_t skipped = 0;
  // The names of the variables that its module may have.
  std::vector<std::string> variables;
  // Where the capture goes. If it fails, the reason goes to this path with failure_suffix added.
  std::string path;
};
constexpr const char* failure_suffix = ".failed";

struct RecordingRequest {
  // The path of CUPTI, for a program that has not loaded one of its own.
  std::string cupti;
  // The most device memory that one capture may hold.
  std::uint64_t capture_limit = 0;
  // The recorder traces launches only if this is empty.
  std::vector<Wanted> wanted;
};

// The functions throw Error if a file cannot be read or written.
void write_request(const std::string& directory, const RecordingRequest& request);
RecordingRequest read_request(const std::string& directory);

// One launch, as CUPTI has timed it on the GPU.
struct Launch {
  // An index into Trace::symbols.
  std::uint32_t kernel = 0;
  // This grows with each call to the driver, so it gives the order in which launches were queued.
  std::uint32_t call = 0;
  std::uint32_t device = 0;
  bool is_in_graph = false;
  // In nanoseconds.
  std::uint64_t start = 0;
  std::uint64_t duration = 0;
  Dimensions dimensions{};
};

// The launches of one process.
struct Trace {
  std::vector<std::string> symbols;
  std::vector<Launch> launches;
  // This is false if the process ended without running its exit handlers, so that its last launches
  // are missing.
  bool is_complete = false;
};

// Encodes a trace piece by piece. The pieces go, in order, into a file that trace_path() names.
class TraceEncoder {
 public:
  // This sets Launch::kernel itself.
  void add(std::string_view symbol, const Launch& launch);
  void complete();
  [[nodiscard]] std::string take() { return std::exchange(out_, {}).take(); }

 private:
  Encoder out_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
};

// These return a new path in the directory on each call.
std::string trace_path(const std::string& directory);
std::string problem_path(const std::string& directory);

std::vector<Trace> read_traces(const std::string& directory);
// Returns why a process could not be recorded, or an empty string if all were.
std::string read_problem(const std::string& directory);

}  // namespace gcache::capture

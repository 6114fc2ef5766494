// How a user's kernel is to be launched and judged.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/tune/values.hpp"
#include "gcache/kernel.hpp"
#include "ptx/unit.hpp"

namespace gcache::bench {

// One value, or the fields of a struct.
using Fields = std::vector<Value>;
// `{f32:1M,i32=5}` is a struct.
Fields parse_fields(const std::string& text, const std::string& folder = "");
// Where each lies, as C aligns them; and last, the size of the whole.
std::vector<std::size_t> layout_of(const Fields& fields);

struct LaunchSetup {
  std::string kernel;
  LaunchShape shape;
  std::vector<Fields> arguments;
  // The first contents of __device__ and __constant__ variables.
  std::map<std::string, Value> variables;
  // Numbers of arguments.
  std::vector<unsigned> read_only;
  std::vector<unsigned> unchecked;
  // Of an element's size or of 1, whichever is more.
  double tolerance = 0;
  double timeout_seconds = 10;
  // A timed launch finds the caches as one before it left them, and not empty.
  bool warm = false;
};

// "pointer", "f32", "64-bit integer", "struct of 16 bytes": as far as PTX tells.
std::vector<std::string> describe_parameters(const ptx::Unit& unit, const ptx::Function& kernel);
// Throws a usage error that says which argument does not fit, and what would.
void check_signature(const LaunchSetup& setup, const ptx::Unit& unit, const ptx::Function& kernel);

}  // namespace gcache::bench

// Describes how `gbench tune` launches a user's kernel and checks its output.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bench/tune/values.hpp"
#include "capture/capture_file.hpp"
#include "gcache/kernel.hpp"
#include "ptx/unit.hpp"

namespace gcache::bench {

// One argument of a kernel: a single value, or the fields of a struct.
using Fields = std::vector<Value>;

// Parses one argument. Braces make a struct, as in `{f32:1M,i32=5}`, and cannot be nested.
// `directory` and the errors are as for Value::parse.
Fields parse_fields(const std::string& text, const std::string& directory = "");

// Returns the offset of each field under C's alignment rules, followed by the size of the whole
// struct. A buffer takes the space of a pointer.
std::vector<std::size_t> layout_of(const Fields& fields);

// An open capture.
struct CapturedLaunch {
  File file;
  capture::Capture index = capture::read_index(file);
};

struct LaunchSetup {
  // The kernel's name, as for ptx::kernel_named. It may be empty if there is only one kernel.
  std::string kernel;
  LaunchShape shape;
  std::vector<Fields> arguments;
  // The initial contents of __device__ and __constant__ variables, by name.
  std::map<std::string, Value> variables;
  // The indices of the arguments whose data the user promises that nothing writes.
  std::vector<unsigned> read_only;
  // The indices of the arguments whose output is not compared.
  std::vector<unsigned> unchecked;
  // How far an output element may differ from the original kernel's, as a fraction of its expected
  // magnitude or of 1, whichever is larger.
  double tolerance = 0;
  double timeout_seconds = 10;
  // If set, a timed launch finds the caches as a previous launch left them, instead of flushed.
  bool warm = false;
  // If this is set, it gives the arguments and the variables in place of the fields above.
  std::shared_ptr<const CapturedLaunch> captured;
};

// Describes the type of each of the kernel's parameters as far as PTX shows it, such as "pointer",
// "32-bit float", "64-bit integer" or "struct of 16 bytes".
std::vector<std::string> describe_parameters(const ptx::Unit& unit, const ptx::Function& kernel);

// Returns whether the kernel's parameters have the sizes of the captured arguments.
bool takes_arguments(const ptx::Function& kernel, const capture::Capture& capture);

// Returns the floating-point type that the kernel sums with atomics, if any. Such a sum depends on
// the order of the threads, so it can be compared only with a tolerance.
std::optional<ElementType> type_of_atomic_sums(const ptx::Function& kernel);

// Checks the setup's arguments and variable names against the kernel. Throws a usage error that
// says which one does not fit, and what would.
void check_signature(const LaunchSetup& setup, const ptx::Unit& unit, const ptx::Function& kernel);

}  // namespace gcache::bench

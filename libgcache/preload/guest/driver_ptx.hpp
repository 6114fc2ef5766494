#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "preload/guest/driver_options.hpp"
#include "preload/guest/host_library.hpp"

namespace gcache {

// What the driver is to do with the compiled PTX.
enum class PtxUse {
  module,   // load it into the current context
  library,  // load it into every context, and so onto every GPU
  link,     // link it, which needs relocatable code
};

struct DriverCode {
  std::string cubin;
  std::string log;
};

// Returns the cubin and the log that the driver would produce for `ptx`, through the cache. Returns
// std::nullopt if the driver has to compile the PTX itself, because the compile fails or cannot be
// cached. `later` holds the options of a single link input, which override `options`, and
// `own_flags` those that a fat binary has for its PTX. Thread-safe.
std::optional<DriverCode> compile_as_driver(const HostLibrary& driver, std::string_view ptx,
                                            PtxUse use, const DriverOptions& options,
                                            const DriverOptions& later = {},
                                            const std::vector<std::string>& own_flags = {});

// Returns the architecture of the current context's GPU or else of the first, such as 90. It is 0
// if the driver has not been initialised.
unsigned architecture_in_use(const HostLibrary& driver);

// Sets the carve-outs that are marked in the cubin or PTX from which a module or library was
// loaded.
void set_carveouts(const HostLibrary& driver, void* loaded, PtxUse use, std::string_view code);

}  // namespace gcache

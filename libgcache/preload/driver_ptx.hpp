#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "preload/driver_options.hpp"
#include "preload/host_library.hpp"

namespace gcache {

enum class PtxUse {
  module,   // for the current context
  library,  // for every context, so for every GPU
  link,     // relocatable code
};

struct DriverCode {
  std::string cubin;
  std::string log;
};

// What the driver would make of `ptx`, through the cache. Nothing if it has to do that itself.
// `later` options override `options`.
std::optional<DriverCode> compile_as_driver(const HostLibrary& driver, std::string_view ptx,
                                            PtxUse use, const DriverOptions& options,
                                            const DriverOptions& later = {});

}  // namespace gcache

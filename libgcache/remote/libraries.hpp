// The libraries that only remotes need. They are loaded on first use, because loading libcurl takes
// longer than three cache hits. A portable package has its own copies among its helpers.
#pragma once

#include <dlfcn.h>

#include <string>

namespace gcache::remote {

// Loads the package's own copy of a library, or else the system's, and never unloads it. Throws an
// Error that says that `user` needs it, and that names the Debian `package` that has it.
void* load_library(const std::string& name, const std::string& user, const std::string& package);

// Returns the bundle of certificate authorities for the package's own libcurl, which cannot know
// where this system keeps it. It is empty if libcurl is the system's.
std::string default_certificates();

}  // namespace gcache::remote

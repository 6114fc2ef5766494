// Declarations shared by the files that implement gcache::Cache.
#pragma once

#include "session/session.hpp"

namespace gcache {

struct __attribute__((visibility("hidden"))) Cache::State : Session {
  using Session::Session;
};

// Converts an index record into its public form.
EntryInfo info_of(const Summary& entry);

}  // namespace gcache

/// What the operations of a Cache return. Later versions add fields at the end.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gcache {

/// How a compile was answered.
enum class Outcome {
  hit,       ///< from the cache
  miss,      ///< by the compiler, with a result that can be cached
  uncached,  ///< by the compiler, with a result that cannot be cached, or with the cache off
};

struct Tally {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
};

struct Status {
  bool enabled = true;
  std::string folder;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;  ///< of the entries' files
  std::uint64_t max_bytes = 0;
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::uint64_t uncached = 0;
  std::uint64_t errors =
      0;  ///< compiles that met a damaged or unwritable cache, or trouble with the remote
  double seconds_saved = 0;  ///< what the hits took to compile, when they were misses
  std::map<std::string, std::uint64_t> uncached_reasons;
  /// The runs of ptxas within nvcc's misses: those that were spared, and those that were not.
  std::uint64_t stage_hits = 0;
  std::uint64_t stage_misses = 0;
  /// Settings::remote without its secrets, and whether it is left out for now after a failure.
  std::string remote = {};
  bool remote_paused = false;
  std::uint64_t remote_hits = 0;  ///< among `hits`
  std::uint64_t remote_uploads = 0;
};

struct EntryInfo {
  std::string id;  ///< 32 hexadecimal digits, the same on every machine
  std::string compiler;
  std::string name;
  std::vector<std::string> archs;
  std::uint64_t bytes = 0;  ///< uncompressed
  double compile_seconds = 0;
};

struct Loaded {
  std::uint64_t entries = 0;  ///< in the file
  std::uint64_t added = 0;    ///< those that the store did not have
  Tally evicted;              ///< older entries that made room
};

struct Written {
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;    ///< of the file
  std::uint64_t damaged = 0;  ///< entries of the store that were found damaged and left out
  /// It read the file and replaced it, on a server that gives no guard against a writer in between.
  bool may_lose_races = false;
  std::uint64_t signed_entries = 0;
};

struct Retargeted {
  struct Skipped {
    EntryInfo entry;
    std::string arch;
    std::string reason;
  };

  Written written;
  std::uint64_t added = 0;
  std::vector<Skipped> skipped;
  double compile_seconds = 0;  ///< of all compiles together
};

struct Verified {
  std::uint64_t entries = 0;         ///< sound ones
  std::uint64_t damaged = 0;         ///< entries that were removed from the store
  std::uint64_t signed_entries = 0;  ///< by any key; only Settings::trusted_keys checks them
};

struct Pruned {
  Tally removed;
  Tally kept;
  bool may_lose_races = false;  ///< as in Written
};

/// One past compile.
struct Decision {
  std::chrono::system_clock::time_point time;
  Outcome outcome = Outcome::miss;
  std::string compiler;
  std::string source;
  std::vector<std::string> archs;
  std::string id;      ///< of the entry, if there is one
  std::string reason;  ///< for a miss or an uncached compile
};

}  // namespace gcache

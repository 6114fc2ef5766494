/// gcache's public interface. Every function throws gcache::Error when it fails.
///
/// A `file` is the path of a .jkt file, "-" for standard input or output, or an http://, https://
/// or s3:// URL. Credentials for those come from the environment; see gcache-remote(7).
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gcache/compile.hpp"
#include "gcache/error.hpp"
#include "gcache/reports.hpp"

namespace gcache {

/// Such as "0.1.0".
GCACHE_API const char* version();

/// `$HOME/.cache.jkt`.
GCACHE_API std::string default_file();

struct Settings {
  /// The store. With none, compiles are not cached and what else needs a store fails.
  std::string folder;
  /// Past this size the least recently used entries go.
  std::uint64_t max_bytes = std::uint64_t{10} << 30;
  /// Keeps compiles away from the cache, like Cache::disable but for this object alone.
  bool disabled = false;
  /// The CUDA toolkit's folder; empty to search for one.
  std::string toolkit;
  /// Files that serve hits in place, after the store. They are only read.
  std::vector<std::string> read_only_files;
  /// Hears of trouble with the cache that a compile got past; once in the life of a Cache.
  std::function<void(const std::string& message)> on_warning;
  /// Called during load, save, merge, verify and prune, on any thread but one at a time.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress;

  /// A second tier for compiles, behind the store and the files: an absolute folder or a URL.
  std::string remote = {};
  bool remote_read_only = false;
  /// How long a compile waits for it. A file at a URL may stall for ten times as long.
  std::chrono::milliseconds remote_timeout{2000};
  /// The path of a private Ed25519 key. It signs every entry that goes to a file or the remote.
  std::string signing_key = {};
  /// The path of a file of public keys. Entries from elsewhere are then refused, unless one of
  /// these or `signing_key` has signed them.
  std::string trusted_keys = {};

  /// What the `gcache` command uses: the GCACHE_* variables, and CUDA_HOME.
  GCACHE_API static Settings from_environment();
};

struct WriteOptions {
  /// Take only entries with code for one of these architectures; empty for all.
  std::vector<std::string> archs = {};
  /// Take only those of these compilers, as EntryInfo names them; empty for all.
  std::vector<std::string> compilers = {};
  /// Leave out the sources' text. Such entries hit as before, but cannot be retargeted.
  bool without_sources = false;
  /// With Settings::signing_key, an entry that was neither made here nor verified is an error. This
  /// signs it too.
  bool sign_unverified = false;
};

struct SaveOptions {
  /// Also keep what the file holds.
  bool merge = false;
  /// Take from the store only entries that were hit or made since Cache::zero_counters.
  bool used_only = false;
  /// Take from the store only the entries with these ids, as `list` and `compile` give them.
  std::optional<std::set<std::string>> ids = {};
  /// Its filters do not apply to what `merge` keeps.
  WriteOptions write = {};
};

struct RetargetOptions {
  /// Such as "sm_80".
  std::vector<std::string> archs;
  /// Where to look for headers that are no longer where they were recorded.
  std::vector<std::string> include_folders = {};
  /// Paths of a libnvrtc.so or a ptxas, beside the toolkit's, that the entries may have been made
  /// by.
  std::vector<std::string> compilers = {};
  /// Compiles at a time; 0 for one on each core.
  unsigned jobs = 0;
  WriteOptions write = {};
};

/// An entry goes if any rule says so.
struct PruneRules {
  /// A store loses its least recently used entries until it is no larger. A file loses those that
  /// save the least compile time for their size.
  std::optional<std::uint64_t> max_bytes;
  /// Not used for this long. For a store only: a file holds no times.
  std::optional<std::chrono::seconds> older_than;
  /// Has code for none but these architectures.
  std::vector<std::string> archs;
};

/// A store, and the files that move its entries. Any number of threads may share one Cache, and
/// any number of processes one store.
class GCACHE_API Cache {
 public:
  /// Creates nothing on disk.
  explicit Cache(Settings settings = Settings::from_environment());
  Cache(Cache&& other) noexcept;
  Cache& operator=(Cache&& other) noexcept;
  ~Cache();

  /// Gives what NVRTC would give now. A source that does not compile is a result, not an exception;
  /// trouble with the cache is neither. NVRTC runs in a child process, and on a hit not at all.
  /// A mode rule that does not fit the code is an exception.
  CompileResult compile(const CompileJob& job);

  /// Switch the store for every process. While it is off, compiles neither read nor write it.
  void enable();
  void disable();
  /// False also if Settings::disabled is set.
  bool enabled();

  Status status();
  void zero_counters();
  /// The latest `count` compiles, oldest first.
  std::vector<Decision> why(std::size_t count);

  /// Removes every entry, and nothing that gcache did not write.
  Tally flush();
  /// Merges a file into the store: wholly or, if it is bad or over the store's limit, not at all.
  Loaded load(const std::string& file);
  /// Replaces the file in one step. Writers of one file take turns.
  Written save(const std::string& file, const SaveOptions& options = {});
  /// Writes the union of `files`, which may include `output`. Does not use the store.
  Written merge(const std::vector<std::string>& files, const std::string& output);
  Written merge(const std::vector<std::string>& files, const std::string& output,
                const WriteOptions& options);
  /// Writes the entries of `file`, and those that its NVRTC and ptxas compiles give for other
  /// architectures. Needs no GPU, and does not change the store's entries.
  Retargeted retarget(const std::string& file, const std::string& output,
                      const RetargetOptions& options);

  // These work on a file, or with none on the store.

  /// Sorted by compiler, name and architecture. Reads only a file's index.
  std::vector<EntryInfo> list(const std::optional<std::string>& file = {});
  /// Reads every byte. Throws for a damaged file; removes damaged entries from the store.
  Verified verify(const std::optional<std::string>& file = {});
  /// Writes an entry's code, log and sources into `folder`, and returns their paths. Any start of
  /// an id will do that only one entry has.
  std::vector<std::string> extract(const std::string& id, const std::string& folder,
                                   const std::optional<std::string>& file = {});
  Pruned prune(const PruneRules& rules, const std::optional<std::string>& file = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace gcache

// The names of the preloaded library and of the environment variables through which gcache's
// processes communicate. This header depends on no library, so that the preloaded library can
// include it.
#pragma once

namespace gcache {

constexpr const char* preload_library = "libgcache-preload.so";
// This is set for a real compiler that the launcher executes, so that the preloaded library does
// not redirect it to the launcher again.
constexpr const char* real_compiler_variable = "GCACHE_REAL_COMPILER";
// This is set where the library is preloaded only to find the compiler that a wrapper starts.
constexpr const char* wrapper_variable = "GCACHE_FOR_WRAPPER";
// This holds the path of the journal of the enclosing `gcache run`.
constexpr const char* journal_variable = "GCACHE_JOURNAL";
// This holds the path of a .jkt file that serves hits without being loaded into the store.
constexpr const char* cache_file_variable = "GCACHE_FILE";
// The user sets this to the path of a plan of cache modes.
constexpr const char* modes_variable = "GCACHE_MODES";
// This holds that path where gcache has set the frameworks' own caches aside. Only then may their
// compiles be changed, as those caches would go on serving the changed code without the plan.
constexpr const char* program_modes_variable = "GCACHE_PROGRAM_MODES";
// `gbench tune` sets this to a directory, into which the hooks copy the PTX that they see.
constexpr const char* ptx_log_variable = "GCACHE_PTX_LOG";

}  // namespace gcache

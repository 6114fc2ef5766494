#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/file_quota.hpp"
#include "gcache/gcache.hpp"

namespace gcache {
namespace {

std::string store_directory() {
  if (const auto directory = get_env_path("GCACHE_DIR")) return *directory;
  // The XDG specification says to ignore a relative path.
  const auto caches = get_env("XDG_CACHE_HOME");
  if (caches && caches->starts_with('/')) return *caches + "/gcache";
  const auto home = get_env("HOME");
  return home ? *home + "/.cache/gcache" : "";
}

}  // namespace

const char* version() { return GCACHE_VERSION; }

std::string default_file() {
  const auto home = get_env("HOME");
  if (!home) throw Error("there is no default cache file, as HOME is not set; name a file");
  return *home + "/.cache.jkt";
}

Settings Settings::from_environment() {
  Settings settings;
  settings.folder = store_directory();
  if (const auto size = get_env_trimmed("GCACHE_MAX_SIZE")) {
    settings.max_bytes = parse_size(*size, "GCACHE_MAX_SIZE");
    if (settings.max_bytes == 0) settings.max_bytes = no_size_limit;
  }
  settings.disabled = is_switched_on("GCACHE_DISABLE", settings.warnings);
  settings.remote = get_env_path("GCACHE_REMOTE").value_or("");
  settings.remote_read_only = is_switched_on("GCACHE_REMOTE_READ_ONLY", settings.warnings);
  if (const auto timeout = get_env_trimmed("GCACHE_REMOTE_TIMEOUT")) {
    settings.remote_timeout = parse_seconds(*timeout, "GCACHE_REMOTE_TIMEOUT");
  }
  settings.signing_key = get_env_path("GCACHE_SIGN").value_or("");
  settings.trusted_keys = get_env_path("GCACHE_TRUST").value_or("");
  settings.toolkit = get_env("CUDA_HOME").value_or(get_env("CUDA_PATH").value_or(""));
  if (const auto text = get_env_trimmed("GCACHE_MAX_FILES")) {
    const auto count = parse_number(*text);
    if (!count) {
      throw_usage("GCACHE_MAX_FILES: '" + printable(*text) +
                  "' is not a number of files; write one like 50000, or 0 for no limit");
    }
    settings.max_files = FileQuota(*count).limit();
  }
  return settings;
}

}  // namespace gcache

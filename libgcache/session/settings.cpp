#include "base/environment.hpp"
#include "base/errors.hpp"
#include "base/private_places.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cache/file_quota.hpp"
#include "gcache/gcache.hpp"

namespace gcache {

const char* version() { return GCACHE_VERSION; }

std::string default_file() {
  std::string path = default_file_path();
  if (path.empty()) throw Error("there is no default cache file, as HOME is not set; name a file");
  return path;
}

Settings Settings::from_environment() {
  Settings settings;
  settings.folder = get_env_path("GCACHE_DIR").value_or(default_store_path());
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

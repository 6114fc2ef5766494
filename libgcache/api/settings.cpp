#include "base/environment.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "gcache/gcache.hpp"

namespace gcache {
namespace {

std::string store_folder() {
  if (const auto folder = setting("GCACHE_DIR")) return *folder;
  // The XDG specification says to ignore a relative path.
  const auto caches = setting("XDG_CACHE_HOME");
  if (caches && caches->starts_with('/')) return *caches + "/gcache";
  const auto home = setting("HOME");
  return home ? *home + "/.cache/gcache" : "";
}

bool is_switched_on(const char* variable) {
  return !is_any_of(setting(variable).value_or("0"), {"0", "false", "no"});
}

}  // namespace

const char* version() { return GCACHE_VERSION; }

std::string default_file() {
  const auto home = setting("HOME");
  if (!home) throw Error("there is no default cache file, as HOME is not set; name a file");
  return *home + "/.cache.jkt";
}

Settings Settings::from_environment() {
  Settings settings;
  settings.folder = store_folder();
  if (const auto size = setting("GCACHE_MAX_SIZE")) {
    settings.max_bytes = parse_size(*size, "GCACHE_MAX_SIZE");
  }
  settings.disabled = is_switched_on("GCACHE_DISABLE");
  settings.remote = setting("GCACHE_REMOTE").value_or("");
  settings.remote_read_only = is_switched_on("GCACHE_REMOTE_READ_ONLY");
  if (const auto timeout = setting("GCACHE_REMOTE_TIMEOUT")) {
    settings.remote_timeout = parse_seconds(*timeout, "GCACHE_REMOTE_TIMEOUT");
  }
  settings.signing_key = setting("GCACHE_SIGN").value_or("");
  settings.trusted_keys = setting("GCACHE_TRUST").value_or("");
  settings.toolkit = setting("CUDA_HOME").value_or(setting("CUDA_PATH").value_or(""));
  return settings;
}

}  // namespace gcache

#include <unistd.h>

#include "base/text.hpp"
#include "cache/compilation.hpp"
#include "cache/store.hpp"
#include "commands.hpp"
#include "gcache/gcache.hpp"

namespace gcache::cli {
namespace {

// So that `status` and `why` show that this compile went past the cache.
void record_pass_through(char** words) try {
  const Settings settings = Settings::from_environment();
  if (settings.disabled || settings.folder.empty()) return;
  Store store(settings.folder, settings.max_bytes);
  if (!store.enabled()) return;
  Event event;
  event.outcome = Outcome::uncached;
  event.label.compiler = event.source = "nvcc";
  for (; *words != nullptr; ++words) {
    if (std::string_view(*words).ends_with(".cu")) event.source = *words;
  }
  event.uncached_reason = uncached::unsupported;
  event.reason = Uncacheable(uncached::unsupported, "nvcc is passed through").what();
  store.ledger().record(event);
} catch (const Error&) {
  return;  // the build must not notice
}

}  // namespace

bool is_nvcc(const std::string& word) { return base_name(word) == "nvcc"; }

void launch_nvcc(char** words) {
  record_pass_through(words);
  execvp(words[0], words);
  throw_errno("run", words[0]);
}

}  // namespace gcache::cli

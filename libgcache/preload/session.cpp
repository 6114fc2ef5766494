#include "preload/session.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdio>

#include "api/archives.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "preload/journal.hpp"
#include "remote/address.hpp"

namespace gcache {
namespace {

struct ProcessCache {
  pid_t process;
  CacheState state;
};

// It is never destroyed, as a thread may compile while another exits. A forked child makes its own,
// as a lock in its parent's may be held by a thread that the child does not have.
CacheState& process_cache() {
  static std::atomic<ProcessCache*> current;
  ProcessCache* seen = current;
  if (seen != nullptr && seen->process == getpid()) return seen->state;
  Settings settings = Settings::from_environment();
  settings.on_warning = warn_program;
  if (const auto file = setting(cache_file_variable);
      file && !remote::is_url(*file) && may_hold_entries(*file)) {
    settings.read_only_files = {*file};
  }
  std::unique_ptr<ProcessCache> made(new ProcessCache{getpid(), CacheState(std::move(settings))});
  return current.compare_exchange_strong(seen, made.get()) ? made.release()->state : seen->state;
}

Event uncached_event() {
  Event event;
  event.outcome = Outcome::uncached;
  return event;
}

}  // namespace

std::optional<std::vector<Output>> outputs_through_cache(Compilation& compilation) {
  Answer answer{{}, uncached_event()};
  answer.event.source = compilation.source_name();
  answer.event.reason = "the cache is off";
  try {
    if (Engine* engine = process_cache().engine()) answer = engine->get(compilation);
  } catch (const Error& error) {
    warn_program(answer.event.reason = error.what());
  }
  add_to_journal(answer.event);
  if (!answer.product.succeeded) return std::nullopt;
  return std::move(answer.product.outputs);
}

void record_uncached(const Label& label, const std::string& source, const Uncacheable& cause) {
  Event event = uncached_event();
  event.label = label;
  event.source = source;
  event.reason = cause.what();
  event.uncached_reason = cause.reason();
  add_to_journal(event);
  try {
    CacheState& cache = process_cache();
    if (cache.engine() != nullptr) cache.store().ledger().record(event);
  } catch (const Error& error) {
    warn_program(error.what());
  }
}

std::optional<std::string> regular_files_bytes(const std::string& path) try {
  constexpr std::uint64_t max_bytes = 1 << 30;
  const auto stamp = stamp_of(path);
  if (!stamp || !stamp->is_file()) return std::nullopt;
  return read_file(path, max_bytes);
} catch (const Error&) {
  return std::nullopt;
}

void warn_program(const std::string& message) {
  static std::atomic<bool> warned;
  if (warned.exchange(true)) return;
  dprintf(STDERR_FILENO, "gcache: warning: %s (the compile goes on)\n", printable(message).c_str());
}

}  // namespace gcache

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cache/engine.hpp"
#include "compilers/toolkit.hpp"
#include "gcache/gcache.hpp"
#include "remote/remote_tier.hpp"
#include "session/jkt_files.hpp"

namespace gcache {

// An open cache: the store, files, remote and keys that one Settings names. The public API, the
// launcher and the hooks inside other programs each work through one of these.
//
// The session owns everything that it returns a plain pointer or a reference to. The parts that
// only compiles need are set up by the first compile, so that other operations do not pay for them.
// Thread-safe.
class Session {
 public:
  // Creates nothing on disk.
  explicit Session(Settings given);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  // Throws Error if the settings name no store.
  Store& store();
  // Opens `file` as JktFiles::open_trusted does. If `file` is std::nullopt, it returns the store,
  // and the pointer is then valid only as long as the session.
  std::shared_ptr<Storage> storage(const std::optional<std::string>& file);
  [[nodiscard]] JktFiles files() { return {settings_, trust_}; }

  Trust& trust() { return trust_; }
  // Returns null if there is no remote or no store.
  remote::RemoteTier* tier() { return tier_ ? &*tier_ : nullptr; }

  // Returns the engine that serves compiles, or null if the cache is disabled or there is no store.
  Engine* engine();
  // These return the CUDA toolkit and the architecture of the first GPU. Each searches on its first
  // call, and throws Error if it finds none.
  const Toolkit& toolkit();
  const std::string& gpu_arch();

  // Passes the first message to Settings::on_warning, and drops all later ones.
  void warn_once(const std::string& message);

 private:
  Settings settings_;
  std::optional<Store> store_;
  Trust trust_;
  std::optional<remote::RemoteTier> tier_;
  std::once_flag warned_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<jkt::Archive>> files_;
  std::optional<Engine> engine_;
  std::optional<Toolkit> toolkit_;
  std::optional<std::string> gpu_arch_;
};

}  // namespace gcache

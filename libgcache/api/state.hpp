#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cache/engine.hpp"
#include "compilers/toolkit.hpp"
#include "gcache/gcache.hpp"
#include "jkt/archive.hpp"
#include "remote/remote_tier.hpp"

namespace gcache {

// What compiles need is set up by the first one, so that other operations do not pay for it.
class CacheState {
 public:
  explicit CacheState(Settings given);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  // Throws if the settings name none.
  Store& store();
  // The file, or with none the store.
  std::shared_ptr<Collection> collection(const std::optional<std::string>& file);

  Trust& trust() { return trust_; }
  // Null without a remote or a store.
  remote::RemoteTier* tier() { return tier_ ? &*tier_ : nullptr; }

  // Null if compiles are to stay away from the cache now.
  Engine* engine();
  const Toolkit& toolkit();
  const std::string& gpu_arch();

 private:
  void warn_once(const std::string& message);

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

struct __attribute__((visibility("hidden"))) Cache::State : CacheState {
  using CacheState::CacheState;
};

EntryInfo info_of(const Summary& entry);

}  // namespace gcache

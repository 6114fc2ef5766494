#include "api/state.hpp"

#include "api/archives.hpp"
#include "device/native_arch.hpp"

namespace gcache {
namespace {
constexpr const char* no_store = "there is no store, as HOME is not set; set GCACHE_DIR";
}

CacheState::CacheState(Settings given)
    : settings_(std::move(given)), trust_(settings_.signing_key, settings_.trusted_keys) {
  const std::string& folder = settings_.folder;
  if (folder.empty()) return;
  // The program may change its working folder later.
  const auto here = folder.starts_with('/') ? std::nullopt : real_path(".");
  store_.emplace(here ? *here + "/" + folder : folder, settings_.max_bytes);
  if (!settings_.remote.empty()) tier_.emplace(settings_, store_->ledger(), trust_);
}

Store& CacheState::store() {
  if (!store_) throw Error(no_store);
  return *store_;
}

std::shared_ptr<Collection> CacheState::collection(const std::optional<std::string>& file) {
  if (file) return open_trusted(*this, *file);
  return {&store(), [](Collection*) {}};
}

void CacheState::warn_once(const std::string& message) {
  std::call_once(warned_, [&] {
    if (settings_.on_warning) settings_.on_warning(message);
  });
}

Engine* CacheState::engine() {
  if (settings_.disabled) return nullptr;
  if (!store_) warn_once(no_store);
  if (!store_ || !store_->enabled()) return nullptr;
  const std::lock_guard guard(mutex_);
  if (engine_) return &*engine_;
  std::vector<Collection*> files;
  for (const std::string& file : settings_.read_only_files) {
    try {
      files.push_back(files_.emplace_back(open_archive(file, settings_)).get());
    } catch (const Error& error) {
      warn_once(error.what());
    }
  }
  return &engine_.emplace(*store_, files, tier(), trust_,
                          [this](const std::string& text) { warn_once(text); });
}

const Toolkit& CacheState::toolkit() {
  const std::lock_guard guard(mutex_);
  if (!toolkit_) toolkit_ = find_toolkit(settings_.toolkit);
  return *toolkit_;
}

const std::string& CacheState::gpu_arch() {
  const std::lock_guard guard(mutex_);
  if (!gpu_arch_) gpu_arch_ = native_arch();
  return *gpu_arch_;
}

}  // namespace gcache

#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "keys/ed25519.hpp"

namespace gcache {

class Untrusted : public Error {
 public:
  using Error::Error;
};

// The key that signs entries, and those whose signatures count. The files are read on first use, as
// a hit in the store needs neither. Safe to use from many threads.
class Trust {
 public:
  // Either may be empty.
  Trust(std::string signing_file, std::string trusted_file)
      : signing_file_(std::move(signing_file)), trusted_file_(std::move(trusted_file)) {}

  [[nodiscard]] bool signs() const { return !signing_file_.empty(); }
  [[nodiscard]] bool demands_signatures() const { return !trusted_file_.empty(); }

  // Throws if a file is no such key. The others call it.
  void load();
  // Why no trusted key, nor the signing one, stands behind the entry; null if one does.
  const char* flaw_of(const Entry& entry);
  // Throws Untrusted for such a flaw. `place` is where the entry is.
  void require(const Entry& entry, const std::string& place);
  void sign(Entry& entry);

 private:
  std::string signing_file_;
  std::string trusted_file_;
  std::mutex mutex_;
  const Ed25519* ed25519_ = nullptr;
  KeyBytes secret_{};
  KeyBytes own_key_{};
  std::vector<KeyBytes> keys_;
};

}  // namespace gcache

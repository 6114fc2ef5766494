#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "cache/entry.hpp"
#include "keys/ed25519.hpp"

namespace gcache {

// Thrown for an entry that has no valid signature by a trusted key.
struct Untrusted : Error {
  using Error::Error;
};

// Signs entries and verifies their signatures. It holds the signing key and the trusted public
// keys. Their files are read on first use, because a hit in the store usually needs neither. A
// Trust is thread-safe.
class Trust {
 public:
  // `signing_file` is the path of a private key, and `trusted_file` that of one or more public
  // keys, all Ed25519 in PEM form. Either path may be empty.
  Trust(std::string signing_file, std::string trusted_file)
      : signing_file_(std::move(signing_file)), trusted_file_(std::move(trusted_file)) {}

  [[nodiscard]] bool signs() const { return !signing_file_.empty(); }
  [[nodiscard]] bool demands_signatures() const { return !trusted_file_.empty(); }

  // Reads the key files, unless that has been done. Throws Error if a file cannot be read or does
  // not hold the right kind of key. The functions below call this themselves.
  void load();
  // Returns null if `entry` has a valid signature by a trusted key or by the signing key. Otherwise
  // returns the reason, as a phrase such as "is not signed".
  const char* signature_error(const Entry& entry);
  // Throws Untrusted if signature_error() finds fault with `entry`. `where` names the entry's
  // storage in the message.
  void require(const Entry& entry, const std::string& where);
  // Attaches a signature to `entry`, in place of any earlier one by the same key. signs() must be
  // true.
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

// The interface of libgcache-keys.so, which signs and verifies with Ed25519. That library holds a
// private copy of libcrypto, and is loaded only when a key is used. Linking that code into the
// command would slow every hit, and a shared libcrypto could clash with the host program's.
#pragma once

#include <array>
#include <cstddef>

namespace gcache {

using KeyBytes = std::array<char, 32>;
using SignatureBytes = std::array<char, 64>;

// The library's functions. Each returns true on success and does not throw. They keep no state, and
// are thread-safe.
struct Ed25519 {
  // These two parse a key from PEM text, and return false unless it is an Ed25519 key without a
  // passphrase. `secret` receives the private key, and `key` the public one.
  bool (*read_private)(const char* pem, std::size_t size, KeyBytes& secret, KeyBytes& key);
  bool (*read_public)(const char* pem, std::size_t size, KeyBytes& key);
  // The message is always 32 bytes long, because gcache signs a SHA-256 digest.
  bool (*sign)(const KeyBytes& secret, const KeyBytes& message, SignatureBytes& signature);
  bool (*verify)(const KeyBytes& key, const KeyBytes& message, const SignatureBytes& signature);
};

}  // namespace gcache

// The library's only export, which is found with dlsym. Returns a table that lives as long as the
// process, or null if libcrypto cannot be initialised.
extern "C" __attribute__((visibility("default"))) const gcache::Ed25519* gcache_ed25519();

// What libgcache-keys.so exports. It holds a hidden libcrypto, and is loaded only when a key is
// used: linked into the command, that would slow every hit, and a shared one could clash with a
// host's.
#pragma once

#include <array>
#include <cstddef>

namespace gcache {

using KeyBytes = std::array<char, 32>;
using SignatureBytes = std::array<char, 64>;

struct Ed25519 {
  // From PEM text. False unless it is an Ed25519 key without a passphrase.
  bool (*read_private)(const char* pem, std::size_t size, KeyBytes& secret, KeyBytes& key);
  bool (*read_public)(const char* pem, std::size_t size, KeyBytes& key);
  bool (*sign)(const KeyBytes& secret, const KeyBytes& message, SignatureBytes& signature);
  bool (*verify)(const KeyBytes& key, const KeyBytes& message, const SignatureBytes& signature);
};

}  // namespace gcache

extern "C" __attribute__((visibility("default"))) const gcache::Ed25519* gcache_ed25519();

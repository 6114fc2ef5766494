// OpenSSL 3 prefers its EVP calls, but their first use loads a provider and a configuration file,
// which takes longer than a whole cache hit. The deprecated calls run the same assembly and need no
// set-up.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "base/sha256.hpp"

namespace gcache {

Sha256::Sha256() { SHA256_Init(&state_); }

Sha256& Sha256::add(std::string_view bytes) {
  SHA256_Update(&state_, bytes.data(), bytes.size());
  return *this;
}

Digest Sha256::finish() {
  Digest digest{};
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &state_);
  return digest;
}

Digest sha256(std::string_view bytes) { return Sha256().add(bytes).finish(); }

}  // namespace gcache

#pragma once

#include <openssl/sha.h>

#include <array>
#include <cstddef>
#include <string_view>

namespace gcache {

// The raw bytes of a SHA-256 hash.
using Digest = std::array<char, 32>;

// Returns a view of a digest or an id, which must outlive the view.
template <std::size_t N>
std::string_view view(const std::array<char, N>& bytes) {
  return {bytes.data(), N};
}

// Computes a SHA-256 incrementally. Call finish() once, after the last add().
class Sha256 {
 public:
  Sha256();
  Sha256& add(std::string_view bytes);
  [[nodiscard]] Digest finish();

 private:
  SHA256_CTX state_{};
};

Digest sha256(std::string_view bytes);

}  // namespace gcache

#pragma once

#include <openssl/sha.h>

#include <array>
#include <cstddef>
#include <string_view>

namespace gcache {

using Digest = std::array<char, 32>;

template <std::size_t N>
std::string_view view(const std::array<char, N>& bytes) {
  return {bytes.data(), N};
}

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

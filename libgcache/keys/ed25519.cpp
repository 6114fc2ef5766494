#include "keys/ed25519.hpp"

#include <openssl/evp.h>
#include <openssl/pem.h>

#include <memory>

namespace gcache {
namespace {

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using Signing = std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)>;

template <std::size_t N>
unsigned char* raw(const std::array<char, N>& bytes) {
  return reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
}

template <class Read>
Key read_key(const char* pem, std::size_t size, Read read) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> text(BIO_new_mem_buf(pem, static_cast<int>(size)),
                                                       BIO_free);
  // Without this callback, OpenSSL would ask for a passphrase on the terminal.
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  Key key(text ? read(text.get(), nullptr, no_passphrase, nullptr) : nullptr, EVP_PKEY_free);
  if (key && EVP_PKEY_id(key.get()) != EVP_PKEY_ED25519) key.reset();
  return key;
}

template <class Get>
bool get_part(const Key& key, Get get, KeyBytes& part) {
  std::size_t size = part.size();
  return key && get(key.get(), raw(part), &size) == 1;
}

bool read_private(const char* pem, std::size_t size, KeyBytes& secret, KeyBytes& key) {
  const Key pair = read_key(pem, size, PEM_read_bio_PrivateKey);
  return get_part(pair, EVP_PKEY_get_raw_private_key, secret) &&
         get_part(pair, EVP_PKEY_get_raw_public_key, key);
}

bool read_public(const char* pem, std::size_t size, KeyBytes& key) {
  return get_part(read_key(pem, size, PEM_read_bio_PUBKEY), EVP_PKEY_get_raw_public_key, key);
}

bool sign(const KeyBytes& secret, const KeyBytes& message, SignatureBytes& signature) {
  const Key key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, raw(secret), secret.size()),
                EVP_PKEY_free);
  const Signing signing(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::size_t size = signature.size();
  return key && signing &&
         EVP_DigestSignInit(signing.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestSign(signing.get(), raw(signature), &size, raw(message), message.size()) == 1;
}

bool verify(const KeyBytes& public_key, const KeyBytes& message, const SignatureBytes& signature) {
  const Key key(
      EVP_PKEY_new_raw_public_key(EVP_PKEY_ED25519, nullptr, raw(public_key), public_key.size()),
      EVP_PKEY_free);
  const Signing signing(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  return key && signing &&
         EVP_DigestVerifyInit(signing.get(), nullptr, nullptr, nullptr, key.get()) == 1 &&
         EVP_DigestVerify(signing.get(), raw(signature), signature.size(), raw(message),
                          message.size()) == 1;
}

}  // namespace
}  // namespace gcache

const gcache::Ed25519* gcache_ed25519() {
  static const gcache::Ed25519 functions{gcache::read_private, gcache::read_public, gcache::sign,
                                         gcache::verify};
  // OpenSSL must not clean up at exit, because a program can still compile in an exit handler.
  return OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr) == 1
             ? &functions
             : nullptr;
}

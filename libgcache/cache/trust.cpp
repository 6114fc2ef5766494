#include "cache/trust.hpp"

#include <dlfcn.h>

#include "base/file.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "cache/duplicates.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_key_file_bytes = 1 << 20;

// Returns the digest that a signature covers. It leaves out the signatures and what `save
// --no-sources` drops. The sources are still covered, because the key includes their digests.
Digest signed_digest(const Entry& entry) {
  Sha256 hash;
  const auto add = [&](std::string_view text) {
    hash.add(Encoder().number(text.size()).bytes()).add(text);
  };
  add("gcache entry 1");
  hash.add(view(entry.request.key()));
  add(entry.manifest);
  hash.add(Encoder().number(entry.compile_milliseconds).number(entry.outputs.size()).bytes());
  for (const Output& output : entry.outputs) {
    add(output.role);
    add(output.name);
    hash.add(Encoder().number(output.bytes.size()).bytes());
    output.bytes.send([&](std::string_view piece) { hash.add(piece); });
  }
  for (const Attachment& attachment : entry.attachments) {
    if (is_any_of(attachment.name, {signature_attachment, directories_attachment})) continue;
    add(attachment.name);
    add(attachment.bytes);
  }
  return hash.finish();
}

const Ed25519* load_ed25519() {
  const std::string path = find_helper("libgcache-keys.so");
  // A child that was forked during dlopen would find the library half loaded.
  const ForkGuard held;
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw Error(dlerror());
  const Ed25519* functions =
      reinterpret_cast<decltype(&gcache_ed25519)>(dlsym(library, "gcache_ed25519"))();
  if (functions == nullptr) throw Error("libcrypto did not start");
  return functions;
}

// Splits a PEM file into blocks, each of which starts at its BEGIN line.
std::vector<std::string> pem_blocks_in(const std::string& path, const char* variable) {
  // If this is the key itself and not a path, the error from read_file would print the key.
  if (contains(path, "-----BEGIN"))
    throw_usage(std::string(variable) +
                " and its option take the path of a key's file, not its text");
  const std::string text = read_file(path, max_key_file_bytes);
  std::vector<std::string> blocks;
  for (std::size_t at = text.find("-----BEGIN"); at != std::string::npos;) {
    const std::size_t next = text.find("-----BEGIN", at + 1);
    blocks.push_back(text.substr(at, next - at));
    at = next;
  }
  if (blocks.empty()) blocks.emplace_back();
  return blocks;
}

}  // namespace

void Trust::load() {
  const std::lock_guard guard(mutex_);
  if (ed25519_ != nullptr || (!signs() && !demands_signatures())) return;
  const Ed25519* functions = load_ed25519();
  keys_.clear();
  if (signs()) {
    const std::string pem = pem_blocks_in(signing_file_, "GCACHE_SIGN").front();
    if (!functions->read_private(pem.data(), pem.size(), secret_, own_key_)) {
      throw Error(signing_file_ +
                  " is no private Ed25519 key without a passphrase; make one with `openssl genpkey "
                  "-algorithm ed25519 -out KEY.pem`");
    }
    keys_.push_back(own_key_);
  }
  for (const std::string& pem : demands_signatures() ? pem_blocks_in(trusted_file_, "GCACHE_TRUST")
                                                     : std::vector<std::string>()) {
    if (functions->read_public(pem.data(), pem.size(), keys_.emplace_back())) continue;
    throw Error(
        trusted_file_ +
        " is not made of public Ed25519 keys; get one with `openssl pkey -in KEY.pem -pubout`");
  }
  ed25519_ = functions;
}

const char* Trust::signature_error(const Entry& entry) {
  load();
  std::vector<KeyBytes> untried = keys_;
  std::optional<Digest> digest;
  for (const Attachment& attachment : entry.attachments) {
    if (attachment.name != signature_attachment ||
        attachment.bytes.size() != sizeof(KeyBytes) + sizeof(SignatureBytes))
      continue;
    Decoder in(attachment.bytes);
    const KeyBytes key = in.array<sizeof(KeyBytes)>();
    if (std::erase(untried, key) == 0) continue;
    if (!digest) digest = signed_digest(entry);
    if (ed25519_->verify(key, *digest, in.array<sizeof(SignatureBytes)>())) return nullptr;
  }
  return digest                        ? "was altered after it was signed"
         : count_signatures(entry) > 0 ? "is signed by another key"
                                       : "is not signed";
}

void Trust::require(const Entry& entry, const std::string& where) {
  const char* flaw = signature_error(entry);
  if (flaw == nullptr) return;
  throw Untrusted("the entry " + printable(entry.request.label.name) + " in " + where + " " + flaw +
                  ", and only what " + trusted_file_ + " vouches for is taken");
}

void Trust::sign(Entry& entry) {
  load();
  SignatureBytes signature{};
  if (!ed25519_->sign(secret_, signed_digest(entry), signature))
    throw Error("libcrypto failed to sign with " + signing_file_);
  std::erase_if(entry.attachments, [&](const Attachment& old) {
    return old.name == signature_attachment && old.bytes.starts_with(view(own_key_));
  });
  entry.attachments.push_back(
      {std::string(signature_attachment), std::string(view(own_key_)).append(view(signature))});
}

}  // namespace gcache

#include "remote/schemes.hpp"

#include "base/codec.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "remote/url.hpp"

namespace gcache::remote {

#define SCHEME(start, backend) extern const Backend backend;  // NOLINT(bugprone-macro-parentheses)
#include "remote/schemes.def"

namespace {

struct Scheme {
  std::string_view start;
  const Backend& backend;
};

constexpr std::array schemes{
#define SCHEME(start, backend) Scheme{start, backend},
#include "remote/schemes.def"
};

const Backend* backend_of(std::string_view address) {
  for (const Scheme& scheme : schemes) {
    if (address.starts_with(scheme.start)) return &scheme.backend;
  }
  return nullptr;
}

}  // namespace

bool is_url(std::string_view name) { return !name.starts_with('/') && backend_of(name) != nullptr; }

std::string url_schemes(const char* conjunction) {
  std::vector<std::string> starts;
  for (const Scheme& scheme : schemes) {
    if (is_url(scheme.start)) starts.emplace_back(scheme.start);
  }
  return listed(starts, conjunction);
}

std::string shown_remote(const std::string& address) {
  return address.empty() || backend_of(address) != nullptr ? without_secrets(address) : "(invalid)";
}

std::unique_ptr<ObjectStore> open_store(const std::string& address, const StoreOptions& options) {
  if (const Backend* backend = backend_of(address)) return backend->open(address, options);
  throw_usage("GCACHE_REMOTE is neither an absolute path nor an " + url_schemes("or") + " URL");
}

Digest digest_of_settings(const std::string& address) {
  Encoder all;
  all.text(address);
  // Every backend but the directory reaches its server through libcurl.
  const Backend* own = backend_of(address);
  for (const Backend* backend : {&http_backend, own != nullptr ? own : &http_backend}) {
    for (const std::string_view name : split(backend->variables, ' '))
      all.text(get_env(std::string(name).c_str()).value_or(""));
  }
  return sha256(all.bytes());
}

}  // namespace gcache::remote

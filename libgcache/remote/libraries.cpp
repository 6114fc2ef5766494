#include "remote/libraries.hpp"

#include "base/errors.hpp"
#include "base/file.hpp"
#include "base/process.hpp"

namespace gcache::remote {
namespace {

std::string own_copy_of(const std::string& name) { return find_helper("network/" + name); }

}  // namespace

void* load_library(const std::string& name, const std::string& user, const std::string& package) {
  const std::string own = own_copy_of(name);
  std::string cure = "; install it (the package " + package + ")";
  if (stamp_of(own)) {
    if (void* library = dlopen(own.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
    // That happens in a program that has loaded an older OpenSSL, which the system's copy suits.
    cure = std::string(", and gcache's own copy does not load: ") + dlerror();
  }
  if (void* library = dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  throw Error(user + " " + name + cure);
}

std::string default_certificates() {
  std::string own = own_copy_of("cacert.pem");
  if (!stamp_of(own)) return {};
  // Debian and Ubuntu, Red Hat and its relatives, SUSE, and others.
  for (const char* path : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (stamp_of(path)) return path;
  }
  return own;
}

}  // namespace gcache::remote

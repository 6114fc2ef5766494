#include "file_options.hpp"

#include "base/errors.hpp"
#include "terminal.hpp"

namespace gcache::cli {

TrustOption::TrustOption(CommandLine& line) {
  line.option("--trust", "PUBLIC.pem", trusted_, "Refuse entries that these keys have not signed");
}

Settings TrustOption::settings(const char* activity) const {
  // An empty name typically comes from an unset shell variable. It must not turn the check off.
  if (trusted_ == "") throw_usage("the name after --trust is empty");
  Settings settings = terminal_settings(activity);
  if (trusted_) settings.trusted_keys = *trusted_;
  return settings;
}

WriteFlags::WriteFlags(CommandLine& line, bool has_filters) : trust_(line) {
  line.option("--sign", "KEY.pem", signing_, "Sign every entry with this Ed25519 key");
  line.flag("--sign-unverified", options_.sign_unverified,
            "Also those that came from elsewhere unverified");
  line.flag("--no-sources", options_.without_sources, "Leave out the text of the sources");
  if (!has_filters) return;
  line.flag("--no-stages", options_.without_stages, "Leave out the steps inside compiles");
  line.repeated("--arch", "ARCH", options_.archs,
                "Take only entries with code for this architecture");
  line.repeated("--compiler", "NAME", options_.compilers,
                "Take only this compiler's entries, such as nvrtc");
}

Settings WriteFlags::settings(const char* activity) const {
  if (signing_ == "") throw_usage("the name after --sign is empty");
  Settings settings = trust_.settings(activity);
  if (signing_) settings.signing_key = *signing_;
  if (options_.sign_unverified && settings.signing_key.empty())
    throw_usage("--sign-unverified needs --sign or GCACHE_SIGN");
  return settings;
}

WriteOptions WriteFlags::options() const {
  WriteOptions options = options_;
  options.archs = split_commas(options.archs);
  options.compilers = split_commas(options.compilers);
  return options;
}

}  // namespace gcache::cli

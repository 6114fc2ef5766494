#include "remote/url.hpp"

#include "base/text.hpp"

namespace gcache::remote {

std::string without_secrets(const std::string& name) {
  if (!contains(name, "://")) return name;
  const std::size_t host = name.find("://") + 3;
  const std::size_t end = std::min(name.find_first_of("/?#", host), name.size());
  const std::string authority = name.substr(host, end - host);
  // An unescaped password can contain '/', '?' or '#', which makes the authority seem to end early.
  // We detect that by the text after the colon not being a port number.
  const std::size_t colon = authority.rfind(':');
  const bool ends_early = colon != std::string::npos && !authority.ends_with(']') &&
                          !parse_number(authority.substr(colon + 1));
  const std::size_t sign = name.rfind('@', ends_early ? std::string::npos : end);
  std::string shown = name;
  if (sign != std::string::npos && sign >= host) shown.erase(host, sign + 1 - host);
  return name.starts_with("s3://") ? shown : shown.substr(0, shown.find('?'));
}

std::string without_secrets_in(const std::string& message) {
  std::vector<std::string> words;
  for (const std::string_view word : split(message, ' '))
    words.push_back(without_secrets(std::string(word)));
  return join(words, " ");
}

}  // namespace gcache::remote

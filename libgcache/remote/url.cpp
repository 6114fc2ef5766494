#include "remote/url.hpp"

#include "base/text.hpp"

namespace gcache::remote {
namespace {

constexpr const char* hidden_part = "***";
// At the end of a URL, these belong to the message around it.
constexpr const char* closing_marks = ":;,.')";

// Returns the offset of what follows the scheme and its slashes, or 0 if `name` is no URL. One
// slash is enough at the start, as tools that tidy paths leave only one.
std::size_t after_scheme(std::string_view name) {
  if (const std::size_t mark = name.find("://"); mark != name.npos) return mark + 3;
  const std::size_t scheme = identifier_at_start_of(name).size();
  return scheme > 1 && name.substr(scheme).starts_with(":/") ? scheme + 2 : 0;
}

// Returns the offset of a colon in `authority` that is followed by something other than a port.
std::size_t password_colon(std::string_view authority) {
  authority = authority.substr(0, authority.find_last_not_of(closing_marks) + 1);
  const std::size_t colon =
      authority.find(':', authority.starts_with('[') ? authority.find(']') : 0);
  return colon != authority.npos && !parse_number(authority.substr(colon + 1)) ? colon
                                                                               : authority.npos;
}

}  // namespace

std::string without_secrets(const std::string& name) {
  const std::size_t start = after_scheme(name);
  if (start == 0) return name;
  std::string shown = name.substr(0, start);
  std::string_view rest = std::string_view(name).substr(start);
  const std::string_view first = rest.substr(0, rest.find_first_of("/?#"));
  if (shown.ends_with("s3://") && rest.substr(0, rest.find('/')).find_first_of(":@?#") == rest.npos)
    return name;

  // A password that is not escaped can hold any character, so all that precedes the last '@' may be
  // one. Only the digest of an image is known to be something else.
  const std::size_t sign =
      rest.substr(0, shown.ends_with("oci://") ? rest.rfind("@sha256:") : rest.npos).rfind('@');
  if (sign != rest.npos) {
    // What follows this '@' may be the host, or the rest of a query.
    if (rest.find_first_of("?#") < sign) return shown + hidden_part;
    // This '@' may be in the path, so do not pass off what follows as the host.
    if ((sign > first.size() && password_colon(first) == first.npos) ||
        rest.substr(0, sign) == hidden_part)
      shown.append(hidden_part).append("@");
    rest.remove_prefix(sign + 1);
  }
  rest = rest.substr(0, rest.find_first_of("?#"));
  const std::size_t colon = password_colon(rest.substr(0, rest.find('/')));
  if (colon == rest.npos) return shown.append(rest);
  const std::size_t end = rest.find_last_not_of(closing_marks) + 1;
  return shown.append(rest.substr(0, colon + 1)).append(hidden_part).append(rest.substr(end));
}

std::string without_secrets_in(std::string message, const std::vector<std::string>& given) {
  for (const std::string& arg : given) {
    // An option can have its value after '='.
    const std::string url = arg.starts_with('-') ? arg.substr(arg.find('=') + 1) : arg;
    const std::string shown = without_secrets(url);
    if (shown != url) message = replaced(replaced(message, url, shown), printable(url), shown);
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(message, ' '))
    words.push_back(without_secrets(std::string(word)));
  return join(words, " ");
}

bool is_same_url(const std::string& a, const std::string& b) {
  const auto plain = [](std::string url) {
    const std::size_t start = after_scheme(url);
    const std::size_t sign = url.rfind('@', url.find('/', start));
    if (start > 0 && sign != std::string::npos && sign >= start) url.erase(start, sign + 1 - start);
    if (url.starts_with("oci://") && !contains(base_name(url), ":")) url += ":latest";
    return url;
  };
  return plain(a) == plain(b);
}

}  // namespace gcache::remote

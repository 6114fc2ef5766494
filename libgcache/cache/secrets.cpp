// GPU code is full of keys, tokens and passes that are no secrets: -DKEY=int, -DMAX_TOKENS=128,
// -DPASS=2. So those words alone count only if the value looks random. A word that has no other
// meaning, such as PASSWORD or API_KEY, counts with any value but a switch or a type.
#include "cache/secrets.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

constexpr const char* secret_mask = "***";

bool is_numeral(char c) { return c >= '0' && c <= '9'; }
bool is_capital(char c) { return c >= 'A' && c <= 'Z'; }
bool is_small_letter(char c) { return c >= 'a' && c <= 'z'; }
bool is_alphanumeric(char c) { return is_numeral(c) || is_capital(c) || is_small_letter(c); }
bool is_name_character(char c) { return is_alphanumeric(c) || c == '_' || c == '-'; }

// Splits API_KEY, api-key and apiKey alike, and drops digits.
std::vector<std::string> words_of_name(std::string_view name) {
  std::string spaced;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && is_capital(name[i]) && is_small_letter(name[i - 1])) spaced += ' ';
    spaced += is_capital(name[i]) || is_small_letter(name[i]) ? name[i] : ' ';
  }
  std::vector<std::string> words;
  for (const std::string_view word : split(spaced, ' ')) {
    if (!word.empty()) words.push_back(lower_case(word));
  }
  return words;
}

enum class Suspicion { none, ambiguous, certain };

Suspicion suspicion_of(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  // These describe a secret, or say where it is.
  if (words.empty() ||
      is_any_of(words.front(), {"max", "min", "num", "n", "use", "has", "have", "enable", "disable",
                                "with", "no"}) ||
      is_any_of(words.back(),
                {"size", "len", "length", "bits", "bytes", "count", "max", "min", "type", "t",
                 "file", "path", "dir", "name", "header", "h", "prompt", "sock"}))
    return Suspicion::none;
  const auto is_ambiguous = [](std::string_view word) {
    return is_any_of(word, {"key", "token", "pass", "pwd", "pw", "auth", "pat"});
  };
  const auto is_qualifier = [](std::string_view word) {
    return is_any_of(word, {"api",     "access",  "auth",       "oauth",  "private", "license",
                            "licence", "signing", "encryption", "bearer", "refresh", "deploy",
                            "github",  "gitlab",  "gh",         "hf",     "npm",     "pypi",
                            "slack",   "vault",   "aws",        "ssh",    "db",      "mysql",
                            "redis",   "smtp",    "wifi",       "admin",  "login",   "proxy"});
  };
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (ends_with_any(words[i], {"password", "passwd", "passphrase", "secret", "credential",
                                 "credentials", "apikey", "accesskey", "secretkey", "privatekey",
                                 "apitoken", "authtoken", "accesstoken", "authorization"}) ||
        (i > 0 && is_ambiguous(words[i]) && is_qualifier(words[i - 1])))
      return Suspicion::certain;
  }
  const bool is_lookup_key =
      words.size() > 1 && is_any_of(words[words.size() - 2], {"cache", "hash", "sort", "public"});
  return is_ambiguous(words.back()) && !is_lookup_key ? Suspicion::ambiguous : Suspicion::none;
}

bool looks_like_type(std::string_view value) {
  const std::string text = lower_case(value);
  const std::string_view stem = std::string_view(text).substr(0, text.find_first_of("0123456789"));
  return contains(text, "::") || text.ends_with('>') || text.ends_with("_t") ||
         text.starts_with("__") ||
         is_any_of(stem, {"int", "uint", "unsigned", "long", "ulong", "ulonglong", "short", "char",
                          "uchar", "bool", "float", "bfloat", "half", "double", "fp", "bf"});
}

// Returns whether `value` is an integer literal that fits in 64 bits.
bool looks_like_integer(std::string_view value) {
  std::string text = lower_case(value.substr(value.starts_with('-') ? 1 : 0));
  text.erase(text.find_last_not_of("ul") + 1);
  if (!text.starts_with("0x")) return parse_number(text).has_value();
  return text.size() <= 18 && text.find_first_not_of("0123456789abcdef", 2) == std::string::npos;
}

// Returns the longest run of letters and digits in `text`.
std::string_view longest_run(std::string_view text) {
  std::string_view longest;
  for (std::size_t start = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size() && is_alphanumeric(text[end])) continue;
    if (end - start > longest.size()) longest = text.substr(start, end - start);
    start = end + 1;
  }
  return longest;
}

// A name that a person chose has few changes between letters and digits, and no long run of both.
bool looks_random(std::string_view value, bool is_quoted) {
  std::size_t changes = 0;
  for (std::size_t i = 1; i < value.size(); ++i) {
    if (is_alphanumeric(value[i - 1]) && is_alphanumeric(value[i]) &&
        is_numeral(value[i - 1]) != is_numeral(value[i]))
      ++changes;
  }
  const std::size_t run = longest_run(value).size();
  return run >= 32 || (changes > 0 && run >= (is_quoted ? 7 : 16)) || (changes >= 4 && run >= 8);
}

bool is_secret_value(Suspicion suspicion, std::string_view value, bool is_quoted) {
  if (suspicion == Suspicion::none || value.empty() || value.starts_with(secret_mask) ||
      (!is_quoted && looks_like_type(value)))
    return false;
  if (suspicion == Suspicion::ambiguous)
    return !looks_like_integer(value) && looks_random(value, is_quoted);
  return !(looks_like_integer(value) && value.size() < 4) &&
         !is_any_of(lower_case(value), {"true", "false", "on", "off", "yes", "no", "null",
                                        "nullptr", "none", "empty", "dummy", "unused"});
}

// Both views point into the text that was searched.
struct FoundSecret {
  std::string_view value;
  std::string_view name;  // empty if the value speaks for itself
};

// Finds NAME=VALUE wherever it stands, which covers every way to pass a macro on to another tool.
void find_assignments(std::string_view text, std::vector<FoundSecret>& found) {
  for (std::size_t sign = text.find('='); sign != text.npos; sign = text.find('=', sign + 1)) {
    std::size_t start = sign;
    while (start > 0 && is_name_character(text[start - 1])) --start;
    std::string_view name = text.substr(start, sign - start);
    if (name.starts_with("-D")) name.remove_prefix(2);
    const Suspicion suspicion = suspicion_of(name);
    if (suspicion == Suspicion::none) continue;
    std::string_view value = text.substr(sign + 1);
    const std::size_t quotes = std::min(value.find_first_not_of("\\\"'"), value.size());
    value.remove_prefix(quotes);
    value = value.substr(0, value.find_first_of(quotes > 0 ? "\"'" : "\"', \t\r\n"));
    while (value.ends_with('\\')) value.remove_suffix(1);
    if (is_secret_value(suspicion, value, quotes > 0)) found.push_back({value, name});
  }
}

void find_url_passwords(std::string_view text, std::vector<FoundSecret>& found) {
  for (std::size_t mark = text.find("://"); mark != text.npos; mark = text.find("://", mark + 1)) {
    std::string_view rest = text.substr(mark + 3);
    rest = rest.substr(0, rest.find_first_of("\" \t\r\n"));
    const std::size_t sign = rest.rfind('@');
    if (sign == rest.npos) continue;
    const std::string_view first = rest.substr(0, std::min(sign, rest.find('/')));
    const std::size_t colon = first.find(':');
    if (colon == first.npos) {
      // Only Redis takes a single word for the password.
      if (ends_with_any(text.substr(0, mark), {"redis", "rediss"}) && sign > 0)
        found.push_back({rest.substr(0, sign), {}});
    } else if (const bool is_port = first.size() < sign && parse_number(first.substr(colon + 1));
               !is_port && colon + 1 < sign) {
      found.push_back({rest.substr(colon + 1, sign - colon - 1), {}});
    }
  }
}

// Finds the tokens to which their issuers give a prefix, so that scanners can know them.
void find_known_tokens(std::string_view text, std::vector<FoundSecret>& found) {
  for (std::size_t start = 0; start < text.size(); ++start) {
    std::size_t end = start;
    while (end < text.size() && (is_name_character(text[end]) || text[end] == '.')) ++end;
    const std::string_view word = text.substr(start, end - start);
    const std::size_t run = longest_run(word).size();
    const bool is_token =
        (run >= 30 &&
         starts_with_any(word, {"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "hf_", "npm_"})) ||
        (word.size() >= 26 && run >= 12 &&
         starts_with_any(word, {"github_pat_", "glpat-", "sk-", "sk_live_", "rk_live_", "xoxb-",
                                "xoxp-", "nvapi-", "pypi-AgE", "dckr_pat_", "AIza"})) ||
        (word.size() == 20 && run == 20 && starts_with_any(word, {"AKIA", "ASIA"})) ||
        (word.starts_with("eyJ") && contains(word, ".eyJ")) ||
        (word.size() >= 8 && text.substr(0, start).ends_with("Bearer "));
    if (is_token) found.push_back({word, {}});
    start = end;
  }
  constexpr std::string_view key_start = "PRIVATE KEY-----";
  if (const std::size_t at = text.find(key_start);
      at != text.npos && !text.substr(at + key_start.size()).empty())
    found.push_back({text.substr(at + key_start.size()), {}});
}

// Returns them in the order of the text. They may overlap.
std::vector<FoundSecret> find_secrets(std::string_view text) {
  std::vector<FoundSecret> found;
  find_assignments(text, found);
  find_url_passwords(text, found);
  find_known_tokens(text, found);
  std::ranges::stable_sort(found, {}, [](const FoundSecret& each) { return each.value.data(); });
  return found;
}

std::size_t offset_in(std::string_view text, const FoundSecret& secret) {
  return static_cast<std::size_t>(secret.value.data() - text.data());
}

// Calls `is_wanted` with the name of each variable that was set, and returns the first that it
// accepts.
template <class Predicate>
std::optional<std::string> find_set_variable(const Entry& entry, const Predicate& is_wanted) {
  for (ManifestReader reader(entry.manifest); const Dependency* dependency = reader.next();) {
    if (dependency->kind > DependencyKind::variable) break;
    if (dependency->kind == DependencyKind::variable &&
        dependency->fingerprint.size() == sizeof(Digest) && is_wanted(dependency->location.path))
      return dependency->location.path;
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> secret_values(const std::vector<std::string>& args) {
  std::vector<std::string> values;
  for (const std::string& arg : args) {
    for (const FoundSecret& secret : find_secrets(arg)) {
      if (!is_any_of(secret.value, values)) values.emplace_back(secret.value);
    }
  }
  return values;
}

std::vector<std::string> secrets_in_variable(const std::string& assignment) {
  const std::string value = assignment.substr(assignment.find('=') + 1);
  std::vector<std::string> values = secret_values({assignment});
  // Such as that of PWD, or of a variable that says where a key is.
  if (!values.empty() && value.starts_with('/') && stamp_of(value)) return {};
  // In a command line a value ends at a space or a comma, but here it is known to go on.
  for (std::string& part : values) {
    if (value.starts_with(part) && part.size() < shortest_searched_secret) part = value;
  }
  return values;
}

std::vector<std::pair<std::string, std::string>> secrets_in_command(
    const std::vector<std::string>& command) {
  std::vector<std::pair<std::string, std::string>> found;
  std::string option;
  for (const std::string& arg : command) {
    for (std::string& value : secret_values({arg})) found.emplace_back(value, "an argument");
    const std::string line = replaced(arg, "\n", " ; ");
    for (const std::string_view word : split(line, ' ')) {
      if (starts_with_any(word, {"-", ";", "&", "|", ">", "<"})) {
        option = word.starts_with("--") && !contains(word, "=") ? word : "";
      } else if (!option.empty()) {
        const std::string_view value = word.substr(0, word.find(';'));
        for (std::string& secret : secrets_in_variable(option + "=" + std::string(value)))
          found.emplace_back(std::move(secret), option);
        if (value != word) option.clear();
      }
    }
  }
  return found;
}

// Where a value ends is a guess, as a password can hold a comma or a quote.
std::string argument_without_secrets(std::string_view arg) {
  const std::vector<FoundSecret> found = find_secrets(arg);
  if (found.empty()) return std::string(arg);
  return std::string(arg.substr(0, offset_in(arg, found.front()))) + secret_mask;
}

std::string message_without_secrets(std::string_view message) {
  std::string shown;
  std::size_t done = 0;
  for (const FoundSecret& secret : find_secrets(message)) {
    const std::size_t start = offset_in(message, secret);
    if (start >= done) shown.append(message.substr(done, start - done)).append(secret_mask);
    done = std::max(done, start + secret.value.size());
  }
  return shown.append(message.substr(done));
}

std::optional<std::string> secret_in(const Request& request) {
  for (const Argument& argument : request.arguments) {
    if (argument.role == private_mark) return "a value in its input";
    const std::string text = argument.text + argument.location.path;
    const std::vector<FoundSecret> found = find_secrets(text);
    if (found.empty()) continue;
    const std::string_view name = found.front().name;
    return name.empty() ? "a password or token in an option" : "the value of " + std::string(name);
  }
  return std::nullopt;
}

std::optional<std::string> secret_in(const Entry& entry) {
  if (auto secret = secret_in(entry.request)) return secret;
  // The value is not known, and in an environment even a plain KEY or TOKEN is a credential.
  const auto variable = find_set_variable(entry, [](const std::string& name) {
    return name != "PWD" && suspicion_of(name) != Suspicion::none;
  });
  if (variable) return "the environment variable " + printable(*variable);
  for (const Attachment& attachment : entry.attachments) {
    if (attachment.name == private_mark) return "a value in its input or its environment";
  }
  return std::nullopt;
}

void mark_if_variables_are_secret(Entry& entry) {
  const auto has_secret_value = [](const std::string& name) {
    const char* value = std::getenv(name.c_str());
    return value != nullptr && !find_secrets(value).empty();
  };
  // A program that generates a kernel can put such a value into it without the compiler's knowing.
  const auto holds = [&](const std::string& value) {
    const auto is_in = [&](const Source& source) {
      return source.text && contains(*source.text, value);
    };
    return value.size() >= shortest_searched_secret &&
           (std::ranges::any_of(entry.request.sources, is_in) ||
            any_output_contains(entry.outputs, value));
  };
  bool is_private = find_set_variable(entry, has_secret_value).has_value();
  for (char** variable = environ; !is_private && variable != nullptr && *variable != nullptr;
       ++variable)
    is_private = std::ranges::any_of(secrets_in_variable(*variable), holds);
  if (is_private) entry.attachments.push_back({std::string(private_mark), ""});
}

}  // namespace gcache

#pragma once

#include <compare>
#include <optional>
#include <string>
#include <vector>

#include "base/codec.hpp"
#include "base/sha256.hpp"

namespace gcache {

// A path that can move: the local path of the named root, then `path`. With no root it is `path`
// as the compiler spelled it.
struct Place {
  std::string root;
  std::string path;

  bool operator==(const Place&) const = default;
};

// One thing that the compiler is told: `text`, followed by the path of `place`.
struct Argument {
  std::string role;  // "option", "name expression", ...; `why` uses it as a noun
  std::string text;
  Place place;

  bool operator==(const Argument&) const = default;
};

// A source that the compiler is handed in memory. Only the digest is part of the key, so that the
// text can be left out of a file.
struct Source {
  std::string name;
  Digest digest{};
  std::optional<std::string> text;

  static Source of(std::string name, std::string text);
  bool operator==(const Source&) const = default;
};

// What listings show of a compile.
struct Label {
  std::string compiler;
  std::string name;
  std::string archs;  // joined by commas

  bool operator==(const Label&) const = default;
};

// All that is known of a compile before it runs.
struct Request {
  Label label;
  Digest compiler_digest{};
  std::vector<Argument> arguments;
  std::vector<Source> sources;

  [[nodiscard]] Digest key() const;
  bool operator==(const Request&) const = default;
};

void encode(Encoder& out, const Label& label);
Label decode_label(Decoder& in);
void encode(Encoder& out, const Request& request);
Request decode_request(Decoder& in);

}  // namespace gcache

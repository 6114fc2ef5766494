// A manifest is an entry's list of dependencies, each with the fingerprint that it had when the
// entry was made. The entry hits only while all of those fingerprints still match.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.hpp"
#include "cache/request.hpp"

namespace gcache {

// The comment on each kind says what its fingerprint records.
//
// The values are part of the file format. They also set the order of the checks, so the cheapest
// and those most likely to differ come first. An entry with a kind that this version does not know
// can be copied but never hits, so adding a kind needs no new format version.
enum class DependencyKind : std::uint8_t {
  working_directory = 1,  // its path, if the output depends on that
  prefix_path = 2,        // the path of a prefix, if the output depends on that
  variable = 3,           // the digest of the environment variable that the path names
  file = 4,               // size, digest, and which earlier dependency is the same file
  presence = 5,           // the type of what is there, or empty for a negative lookup
  date = 6,               // size and modification time, if the output records them
  link = 7,               // the target of a symbolic link
  real_path = 8,          // the path with every link resolved
  listing = 9,            // the names in a directory
  shared_date = 10,       // which earlier dependency of this kind has the same size and mtime
  fact = 11,              // what Compilation::fact returns; the path is the fact's name
  executable = 12,        // whether this user may execute the file
};

// One thing that a compile was observed to depend on, such as a header or an environment variable.
struct Dependency {
  DependencyKind kind = DependencyKind::file;
  PrefixedPath location;
  std::string fingerprint;  // as Fingerprinter computes it

  bool operator==(const Dependency&) const = default;
};

// Sorts the dependencies into the order that the format requires, and removes duplicates.
void normalize(std::vector<Dependency>& dependencies);

// Encodes the dependencies in the order given, so call normalize() first.
std::string encode_manifest(const std::vector<Dependency>& dependencies);
// Throws Corruption unless the whole manifest can be decoded within the format's limits.
void check_manifest(std::string_view encoded);

// Decodes a manifest one dependency at a time. It reuses the same strings for each, because a hit
// walks through about a thousand. Throws Corruption for bad bytes.
class ManifestReader {
 public:
  // The bytes of `encoded` must outlive the reader.
  explicit ManifestReader(std::string_view encoded);
  // Returns the next dependency, which is valid until the next call, or null at the end.
  const Dependency* next();

 private:
  Decoder in_;
  std::size_t left_;
  std::uint64_t path_bytes_ = 0;
  Dependency current_;
};

}  // namespace gcache

#include "cache/manifest.hpp"

#include <algorithm>
#include <tuple>

#include "cache/limits.hpp"

namespace gcache {

void normalize(std::vector<Dependency>& dependencies) {
  std::ranges::sort(dependencies, [](const Dependency& a, const Dependency& b) {
    return std::tie(a.kind, a.location.prefix, a.location.path) <
           std::tie(b.kind, b.location.prefix, b.location.path);
  });
  dependencies.erase(std::unique(dependencies.begin(), dependencies.end()), dependencies.end());
}

std::string encode_manifest(const std::vector<Dependency>& dependencies) {
  Encoder out;
  out.number(dependencies.size());
  std::string_view previous;
  for (const Dependency& dependency : dependencies) {
    const std::string_view path = dependency.location.path;
    const auto shared = static_cast<std::size_t>(
        std::mismatch(path.begin(), path.end(), previous.begin(), previous.end()).first -
        path.begin());
    out.number(static_cast<std::uint8_t>(dependency.kind)).text(dependency.location.prefix);
    out.number(shared).text(path.substr(shared)).text(dependency.fingerprint);
    previous = path;
  }
  return out.take();
}

void check_manifest(std::string_view encoded) {
  ManifestReader dependencies(encoded);
  while (dependencies.next() != nullptr) continue;
}

ManifestReader::ManifestReader(std::string_view encoded)
    : in_(encoded), left_(in_.count(limits::dependencies, "the number of dependencies")) {}

const Dependency* ManifestReader::next() {
  if (left_ == 0) {
    in_.expect_end();
    return nullptr;
  }
  --left_;
  std::string& path = current_.location.path;
  current_.kind = static_cast<DependencyKind>(in_.number(255, "the kind of a dependency"));
  current_.location.prefix = in_.text();
  path.resize(in_.number(path.size(), "the shared start of a path"));
  path += in_.text();
  current_.fingerprint = in_.text();
  path_bytes_ += path.size();
  Decoder::within(path_bytes_, limits::manifest_path_bytes,
                  "the length of all paths in a manifest");
  return &current_;
}

}  // namespace gcache

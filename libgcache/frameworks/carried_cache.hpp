// One framework's directory during one run, and the versions of an item.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "cache/manifest.hpp"
#include "cache/storage.hpp"
#include "frameworks/environment.hpp"
#include "frameworks/format.hpp"
#include "frameworks/item.hpp"

namespace gcache::frameworks {

// An entry of an item, and where it is.
struct StoredItem {
  // Null if only the remote has it.
  Storage* storage = nullptr;
  Summary summary;
  // It is known only for an item of an index.
  Digest key{};
};

struct CarriedCache {
  // Returns the request of the item `name`. The first call finds out the environment, and so is not
  // thread-safe; it throws Error if that fails.
  Request request_for(const std::string& name, Environment& environment) {
    if (!shared_request) {
      shared_request = environment.request_for(*framework);
      if (!directory_in_key.empty())
        shared_request->arguments.push_back({format::directory, directory_in_key, {}});
    }
    Request request = *shared_request;
    request.label.name = name;
    return request;
  }
  [[nodiscard]] bool is_bytecode() const { return framework == &python_bytecode(); }

  const Framework* framework = nullptr;
  // An absolute path.
  std::string directory;
  // What the key has of the directory's path; empty if the directory may be anywhere.
  std::string directory_in_key = {};
  std::optional<Request> shared_request = {};
  std::size_t restored = 0;

  // The next four are by the item's path in the directory.
  // The items that need no publishing, as long as they stay as they are.
  std::map<std::string, ItemFiles> settled = {};
  // The other items, as they were at the last look.
  std::map<std::string, ItemFiles> unsettled = {};
  // The items that count as compiled. One that grows during the run counts once.
  std::set<std::string> compiled = {};
  // The entries that items were restored from or published as.
  std::map<std::string, StoredItem> stored = {};
  // Items of this framework that were made in another environment, by name. They explain a miss.
  std::map<std::string, StoredItem> foreign = {};
};

// An entry never changes, but a few items do, such as the driver's cache. Each later version is an
// entry with the same key and a higher generation, which is the one fact in its manifest. The first
// version has an empty manifest, so that the items of two recordings merge into one.
inline std::uint64_t generation_of(const Entry& entry) {
  ManifestReader manifest(entry.manifest);
  const Dependency* fact = manifest.next();
  return fact != nullptr ? Decoder(fact->fingerprint).number() : 0;
}

inline void set_generation(Entry& entry, std::uint64_t generation) {
  // The digests keep the ids of two successors apart.
  Encoder contents;
  for (const Output& output : entry.outputs)
    contents.text(output.name).raw(view(digest_of(output.bytes)));
  const std::string fingerprint =
      Encoder().number(generation).raw(view(sha256(contents.bytes()))).take();
  entry.manifest = encode_manifest({{DependencyKind::fact, {"", format::generation}, fingerprint}});
}

}  // namespace gcache::frameworks

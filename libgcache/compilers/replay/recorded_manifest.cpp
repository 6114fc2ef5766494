#include "compilers/replay/recorded_manifest.hpp"

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/limits.hpp"
#include "compilers/format.hpp"

namespace gcache {
namespace {

// Decodes the size and the digest from the fingerprint of a file.
std::pair<std::uint64_t, Digest> size_and_digest(std::string_view fingerprint) {
  Decoder in(fingerprint);
  const std::uint64_t size = in.number();
  return {size, in.array<sizeof(Digest)>()};
}

bool has_recorded_bytes(const std::string& path, const Dependency& dependency, InodeCache& inodes) {
  const auto [size, digest] = size_and_digest(dependency.fingerprint);
  auto stamp = stamp_of(path);
  return stamp && stamp->is_file() && stamp->size == size && inodes.digest(path, *stamp) == digest;
}

bool is_same(const Dependency& a, const Dependency& b) {
  if (a.kind != b.kind || a.location != b.location) return false;
  return a.kind == DependencyKind::file
             ? size_and_digest(a.fingerprint) == size_and_digest(b.fingerprint)
             : a.fingerprint == b.fingerprint;
}

std::string describe_mismatch(const Dependency& dependency, const std::string& path) {
  switch (dependency.kind) {
    case DependencyKind::variable:
      return "the environment variable " + path + " is not as it was";
    case DependencyKind::working_directory:
      return "its code holds the working directory, so retarget it where it was recorded";
    case DependencyKind::prefix_path:
      return "its code holds a path that is not the same here";
    case DependencyKind::date:
      return "its code holds the date of " + path + ", which is not as recorded";
    default:
      return "it read " + path + ", which is neither a recorded input nor a header of the toolkit";
  }
}

}  // namespace

std::map<std::string, std::string> hints_of(const Entry& entry) {
  std::map<std::string, std::string> hints;
  for (const Attachment& attachment : entry.attachments) {
    if (attachment.name != directories_attachment) continue;
    const std::vector<std::string> words =
        Decoder(attachment.bytes).texts(limits::list_items, "the number of directories");
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) hints[words[i]] = words[i + 1];
  }
  return hints;
}

RecordedManifest::RecordedManifest(const Entry& recorded,
                                   const std::vector<std::string>& directories,
                                   std::string toolkit_headers, std::string scratch,
                                   InodeCache& inodes)
    : hints_(hints_of(recorded)),
      toolkit_headers_(std::move(toolkit_headers)),
      scratch_(std::move(scratch)) {
  hints_[format::prefix::toolkit] = toolkit_headers_;
  std::set<std::string> enclosing;
  for (ManifestReader cursor(recorded.manifest); const Dependency* dependency = cursor.next();) {
    dependencies_.push_back(*dependency);
    if (dependency->kind == DependencyKind::prefix_path)
      prefixes_[dependency->location.prefix] = dependency->fingerprint;
    if (dependency->kind == DependencyKind::file) enclosing.insert(dependency->location.prefix);
  }
  for (const std::string& prefix : enclosing)
    prefixes_[prefix] = locate(prefix, directories, inodes);
}

std::string RecordedManifest::locate(const std::string& prefix,
                                     const std::vector<std::string>& directories,
                                     InodeCache& inodes) {
  std::vector<std::string> candidates = directories;
  if (hints_.contains(prefix)) candidates.insert(candidates.begin(), hints_[prefix]);
  if (prefixes_.contains(prefix)) candidates = {prefixes_[prefix]};
  std::string first_lacking;
  for (const std::string& directory : candidates) {
    const auto lacking = std::ranges::find_if(dependencies_, [&](const Dependency& dependency) {
      return dependency.kind == DependencyKind::file && dependency.location.prefix == prefix &&
             !has_recorded_bytes(directory + dependency.location.path, dependency, inodes);
    });
    if (lacking == dependencies_.end()) return directory;
    if (first_lacking.empty()) first_lacking = directory + lacking->location.path;
  }
  throw Error(
      printable(first_lacking) + " is absent, or not as recorded" +
      (candidates.size() > 1 ? "; if its include directory has moved, name that with -I" : ""));
}

std::string RecordedManifest::path_of(const PrefixedPath& location) {
  if (!prefixes_.contains(location.prefix)) {
    const auto hint = hints_.find(location.prefix);
    std::string stand_in = scratch_ + "/" + std::to_string(prefixes_.size());
    make_directories(stand_in);
    prefixes_[location.prefix] = location.prefix == format::prefix::source_name   ? "tmpgcache.cu"
                                 : hint != hints_.end() && stamp_of(hint->second) ? hint->second
                                                                                  : stand_in;
  }
  return prefixes_[location.prefix] + location.path;
}

bool RecordedManifest::is_toolkit_header(const std::string& path) const {
  const auto headers = real_path(toolkit_headers_);
  const auto real = real_path(path);
  return headers && real && real->starts_with(*headers + "/");
}

void RecordedManifest::check_no_new_dependencies(const Entry& made,
                                                 const Prefixes& prefixes) const {
  for (ManifestReader cursor(made.manifest); const Dependency* dependency = cursor.next();) {
    const bool is_variable = dependency->kind == DependencyKind::variable;
    const auto same_path = std::ranges::find_if(dependencies_, [&](const Dependency& old) {
      return old.kind == dependency->kind && old.location == dependency->location;
    });
    if (same_path != dependencies_.end() && is_same(*same_path, *dependency)) continue;
    if (dependency->kind == DependencyKind::presence ||
        (dependency->fingerprint.empty() && (!is_variable || same_path == dependencies_.end())))
      continue;
    const std::string path = prefixes.resolve(dependency->location);
    if (is_variable || dependency->kind == DependencyKind::prefix_path || !is_toolkit_header(path))
      throw Error(printable(describe_mismatch(*dependency, path)));
  }
}

bool RecordedManifest::are_all_known(const std::vector<std::string>& files_read) const {
  std::set<std::string> known;
  for (const Dependency& dependency : dependencies_) {
    if (dependency.kind == DependencyKind::file)
      known.insert(prefixes_.at(dependency.location.prefix) + dependency.location.path);
  }
  return std::ranges::all_of(files_read, [&](const std::string& path) {
    return known.contains(path) || is_toolkit_header(path);
  });
}

}  // namespace gcache

#include "cache/roots.hpp"

#include <algorithm>

namespace gcache {

bool Root::holds(std::string_view other) const {
  return !is_name && other.starts_with(path) &&
         (other.size() == path.size() || other[path.size()] == '/');
}

Place Root::place_of(std::string_view held) const {
  const std::string_view rest = held.substr(path.size());
  if (!name.empty()) return {name, std::string(rest)};
  const std::size_t start = rest.find_first_not_of('/');
  return {"", std::string(start == std::string_view::npos ? "." : rest.substr(start))};
}

Place Roots::add(std::string name, std::string_view folder, bool vendor) {
  const std::string_view path = folder.substr(0, folder.find_last_not_of('/') + 1);
  if (!path.starts_with('/')) return {"", std::string(folder)};
  for (const Root& root : roots_) {
    if (root.holds(path) && (root.vendor || root.path == path)) return root.place_of(folder);
  }
  roots_.push_back({std::move(name), std::string(path), vendor});
  return roots_.back().place_of(folder);
}

Place Roots::add_name(std::string name, std::string_view text) {
  roots_.push_back({name, std::string(text), false, true});
  return {std::move(name), ""};
}

const Root* Roots::find(std::string_view name) const {
  for (const Root& root : roots_) {
    if (root.name == name) return &root;
  }
  return nullptr;
}

std::vector<const Root*> Roots::holding(std::string_view path) const {
  std::vector<const Root*> holders;
  for (const Root& root : roots_) {
    if (root.holds(path)) holders.push_back(&root);
  }
  std::sort(holders.begin(), holders.end(),
            [](const Root* a, const Root* b) { return a->path.size() > b->path.size(); });
  return holders;
}

std::string Roots::with_name_for_path(std::string_view path) const {
  for (const Root* root : holding(path)) {
    if (!root->name.empty()) return "<" + root->name + ">" + root->place_of(path).path;
  }
  return std::string(path);
}

std::string Roots::resolve(const Place& place) const {
  std::string path;
  resolve(place, path);
  return path;
}

void Roots::resolve(const Place& place, std::string& path) const {
  std::string_view start;
  if (!place.root.empty()) {
    const Root* root = find(place.root);
    if (root == nullptr) throw Damage("an input lies under a root that its request does not have");
    start = root->path;
  }
  path.assign(start).append(place.path);
}

}  // namespace gcache

#include "observe/path_map.hpp"

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"

namespace gcache {
namespace {

constexpr std::size_t max_mappings = std::tuple_size_v<decltype(TreeSettings::mappings)>;

}  // namespace

PathMap::PathMap(const TreeSettings& settings) {
  for (std::size_t i = 0; i < settings.mapping_count; ++i) {
    const TreeSettings::Mapping& mapping = settings.mappings.at(i);
    mappings_.push_back({mapping.virtual_path.data(), mapping.real_path.data()});
  }
}

void PathMap::add(std::string_view name, std::string_view directory, bool prefers_resolved) {
  const std::string given(directory.substr(0, directory.find_last_not_of('/') + 1));
  const std::string real = real_path(given).value_or(given);
  auto place = std::ranges::find_if(mappings_, [&](const Mapping& outer) {
    const Prefix around{"", outer.real_path};
    return around.contains(given) || around.contains(real);
  });
  for (const std::string& path :
       prefers_resolved ? std::array{real, given} : std::array{given, real}) {
    const bool is_known =
        std::ranges::find(mappings_, path, &Mapping::real_path) != mappings_.end();
    if (is_known || path.size() < 2 || !path.starts_with('/') ||
        path.size() >= sizeof(TreeSettings::Mapping::real_path) || mappings_.size() == max_mappings)
      return;
    place = mappings_.insert(place, {virtual_path_start + std::string(name), path}) + 1;
  }
}

void PathMap::add_substitute(std::string_view path, std::string substitute) {
  std::string seen = to_virtual(path);
  if (seen.size() < sizeof(TreeSettings::Mapping::virtual_path) &&
      substitute.size() < sizeof(TreeSettings::Mapping::real_path) &&
      mappings_.size() < max_mappings)
    mappings_.insert(mappings_.begin(), {std::move(seen), std::move(substitute)});
}

const PathMap::Mapping* PathMap::match(std::string Mapping::*side, std::string_view text,
                                       std::string_view ends, bool is_access) const {
  for (const Mapping& mapping : mappings_) {
    if (mapping.is_substitute() && !is_access) continue;
    const std::string& path = mapping.*side;
    if (text.starts_with(path) && gcache::contains(ends, text.substr(path.size(), 1)))
      return &mapping;
  }
  return nullptr;
}

std::string PathMap::to_virtual(std::string_view path) const {
  const Mapping* found = match(&Mapping::real_path, path, "/", true);
  return found == nullptr ? std::string(path)
                          : found->virtual_path + std::string(path.substr(found->real_path.size()));
}

std::string PathMap::to_real(std::string_view path) const {
  const Mapping* found = match(&Mapping::virtual_path, path, "/", true);
  return found == nullptr ? std::string(path)
                          : found->real_path + std::string(path.substr(found->virtual_path.size()));
}

std::string PathMap::real_text(std::string_view text, bool escapes_spaces) const {
  return translated(text, [&](const Mapping& found) {
    return escapes_spaces ? with_escaped_spaces(found.real_path) : found.real_path;
  });
}

std::string PathMap::translated(std::string_view text,
                                const std::function<std::string(const Mapping&)>& form) const {
  constexpr std::string_view ends = "/\033);,=:@\"' \t\r\n";
  std::string result;
  for (std::size_t at = 0; !empty() && (at = text.find(virtual_path_start)) != text.npos;) {
    const Mapping* found = match(&Mapping::virtual_path, text.substr(at), ends);
    result += text.substr(0, found != nullptr ? at : at + 1);
    text.remove_prefix(at + (found != nullptr ? found->virtual_path.size() : 1));
    if (found != nullptr) result += form(*found);
  }
  return result.append(text);
}

void PathMap::add_prefixes(Prefixes& prefixes) const {
  for (const Mapping& mapping : mappings_) {
    if (prefixes.find(mapping.virtual_path) == nullptr)
      prefixes.add_virtual(mapping.virtual_path, mapping.real_path);
  }
}

void PathMap::copy_to(TreeSettings& settings) const {
  settings.mapping_count = 0;
  for (const Mapping& mapping : mappings_) {
    TreeSettings::Mapping& copy = settings.mappings.at(settings.mapping_count++) = {};
    mapping.virtual_path.copy(copy.virtual_path.data(), copy.virtual_path.size() - 1);
    mapping.real_path.copy(copy.real_path.data(), copy.real_path.size() - 1);
  }
}

}  // namespace gcache

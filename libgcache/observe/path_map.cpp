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
    mappings_.push_back(
        {mapping.virtual_path.data(), mapping.real_path.data(), mapping.is_substitute});
  }
}

void PathMap::add(std::string_view name, std::string_view directory, bool prefers_resolved) {
  while (directory.ends_with('/') || is_one_way(directory)) directory.remove_suffix(1);
  const std::string given(directory);
  const std::string real = real_path(given).value_or(given);
  const std::string top = virtual_path_start + std::string(name);
  if (has_virtual(top) && to_virtual(real) != top) return;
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
    place = mappings_.insert(place, {top, path}) + 1;
  }
}

void PathMap::add_file(std::string_view name, const std::string& path, std::string_view file_name) {
  const std::string directory = std::string(directory_of(path)) + ".";
  const std::string real = path_in(real_path(directory).value_or(directory), base_name(path));
  const std::string top = virtual_path_start + std::string(name);
  const Mapping* around = match(&Mapping::real_path, directory, "/", true);
  const bool is_inside = around != nullptr && !is_one_way(around->real_path);
  const std::string seen =
      path_in(is_inside ? directory_of(to_virtual(directory)) : top, file_name);
  // This leaves room for the temporary directory and the substitutes.
  constexpr std::size_t needed = 8;
  if (mappings_.size() + needed > max_mappings || has_virtual(seen) ||
      (!is_inside && has_virtual(top) && to_real(top) != directory) ||
      seen.size() > sizeof(TreeSettings::Mapping::virtual_path) / 2 ||
      std::max(path.size(), real.size()) >= sizeof(TreeSettings::Mapping::real_path))
    return;
  if (!is_inside && !has_virtual(top)) mappings_.push_back({top, directory});
  if (real != path) mappings_.insert(mappings_.begin(), {seen, real});
  mappings_.insert(mappings_.begin(), {seen, path});
}

void PathMap::rename(std::string_view name, std::string_view new_name) {
  const Prefix old{"", virtual_path_start + std::string(name)};
  for (Mapping& mapping : mappings_) {
    if (old.contains(mapping.virtual_path))
      mapping.virtual_path.replace(old.path.size() - name.size(), name.size(), new_name);
  }
}

bool PathMap::has_virtual(std::string_view path) const {
  return std::ranges::find(mappings_, path, &Mapping::virtual_path) != mappings_.end();
}

void PathMap::add_substitute(std::string_view path, std::string substitute) {
  std::string seen = to_virtual(path);
  if (seen.size() < sizeof(TreeSettings::Mapping::virtual_path) &&
      substitute.size() < sizeof(TreeSettings::Mapping::real_path) &&
      mappings_.size() < max_mappings)
    mappings_.insert(mappings_.begin(), {std::move(seen), std::move(substitute), true});
}

const PathMap::Mapping* PathMap::match(std::string Mapping::*side, std::string_view text,
                                       std::string_view ends, bool is_access) const {
  for (const Mapping& mapping : mappings_) {
    if (mapping.is_substitute && !is_access) continue;
    const std::string& path = mapping.*side;
    if (text.starts_with(path) && gcache::contains(ends, text.substr(path.size(), 1)))
      return &mapping;
  }
  return nullptr;
}

bool PathMap::resolves_to_real(std::string_view path) const {
  const Mapping* found = match(&Mapping::virtual_path, path, "/", true);
  return found != nullptr && is_one_way(found->real_path);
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
    result += text.substr(0, at);
    // A real path may have a directory with such a name in its middle, and what follows a NUL
    // byte is a placeholder already.
    const std::size_t before = result.find_last_of("/\033(<[;,=:@\"' \t\r\n");
    const bool is_start =
        (before == result.npos || result[before] != '/') && !result.ends_with('\0');
    const Mapping* found =
        is_start ? match(&Mapping::virtual_path, text.substr(at), ends) : nullptr;
    text.remove_prefix(at + (found != nullptr ? found->virtual_path.size() : 1));
    result += found != nullptr ? form(*found) : "/";
  }
  return result.append(text);
}

void PathMap::add_prefixes(Prefixes& prefixes) const {
  for (const Mapping& mapping : mappings_)
    prefixes.add_virtual(mapping.virtual_path, mapping.real_path);
}

void PathMap::copy_to(TreeSettings& settings) const {
  settings.mapping_count = 0;
  for (const Mapping& mapping : mappings_) {
    TreeSettings::Mapping& copy = settings.mappings.at(settings.mapping_count++) = {};
    mapping.virtual_path.copy(copy.virtual_path.data(), copy.virtual_path.size() - 1);
    mapping.real_path.copy(copy.real_path.data(), copy.real_path.size() - 1);
    copy.is_substitute = mapping.is_substitute;
  }
}

}  // namespace gcache

#include "observe/hooks/virtual_paths.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

namespace gcache {
namespace {

std::atomic<const TreeSettings*> mapped_settings = nullptr;

std::span<const TreeSettings::Mapping> mappings() {
  const TreeSettings* settings = mapped_settings;
  if (settings == nullptr) return {};
  return {settings->mappings.data(), settings->mapping_count};
}

// Returns the length of `directory` if `path` is that directory or lies under it, and otherwise 0.
std::size_t length_within(const char* directory, const char* path, std::size_t size) {
  const std::size_t length = std::strlen(directory);
  const bool is_within = length <= size && std::memcmp(path, directory, length) == 0 &&
                         (length == size || path[length] == '/');
  return is_within ? length : 0;
}

}  // namespace

void use_mappings_of(const TreeSettings* settings) { mapped_settings = settings; }

// NOLINTNEXTLINE(*-member-init): the buffer is seldom needed
RealPath::RealPath(const char* path) : path_(path) {
  if (path == nullptr || mappings().empty()) return;
  const std::size_t size = std::strlen(path);
  for (const TreeSettings::Mapping& mapping : mappings()) {
    const std::size_t length = length_within(mapping.virtual_path.data(), path, size);
    if (length == 0) continue;
    const int needed =
        snprintf(buffer_.data(), buffer_.size(), "%s%s", mapping.real_path.data(), path + length);
    if (needed < PATH_MAX) path_ = buffer_.data();
    return;
  }
}

std::size_t make_virtual(char* path, std::size_t size, std::size_t room) {
  for (const TreeSettings::Mapping& mapping : mappings()) {
    const std::size_t length = length_within(mapping.real_path.data(), path, size);
    if (length == 0) continue;
    const std::size_t new_length = std::strlen(mapping.virtual_path.data());
    if (size - length + new_length > room) break;
    std::memmove(path + new_length, path + length, size - length);
    std::memcpy(path, mapping.virtual_path.data(), new_length);
    return size - length + new_length;
  }
  return size;
}

char* virtual_result(char* path, std::size_t room, bool is_allocated) {
  if (path == nullptr || mappings().empty()) return path;
  const std::size_t size = std::strlen(path);
  if (is_allocated) {
    // The real call has just allocated, so this is a safe place to do so.
    room = size + sizeof(TreeSettings::Mapping::virtual_path);
    char* larger = static_cast<char*>(std::realloc(path, room));
    if (larger == nullptr) return path;
    path = larger;
  }
  path[make_virtual(path, size, room - 1)] = '\0';
  return path;
}

}  // namespace gcache

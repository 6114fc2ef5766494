#include "frameworks/zlib.hpp"

#include <dlfcn.h>

#include <memory>

#include "base/errors.hpp"
#include "base/units.hpp"

namespace gcache::frameworks {
namespace {

template <class Function>
Function* zlib_function(const char* name) {
  static void* const zlib = dlopen("libz.so.1", RTLD_LAZY | RTLD_LOCAL);
  if (zlib == nullptr)
    throw Error("the frameworks' caches need libz.so.1; install it (the package zlib1g)");
  return reinterpret_cast<Function*>(dlsym(zlib, name));
}

}  // namespace

std::optional<std::string> inflated(std::string_view bytes) {
  auto* uncompress =
      zlib_function<int(char*, unsigned long*, const char*, unsigned long)>("uncompress");
  constexpr int needs_more_room = -5;
  int result = needs_more_room;
  for (std::uint64_t room = 8 * bytes.size() + 1024;
       result == needs_more_room && room < 8192 * mebibyte; room *= 4) {
    // NOLINTNEXTLINE(*-c-arrays): a vector would touch every page
    const std::unique_ptr<char[]> buffer(new char[room]);
    unsigned long size = room;
    result = uncompress(buffer.get(), &size, bytes.data(), bytes.size());
    if (result == 0) return std::string(buffer.get(), size);
  }
  return std::nullopt;
}

std::uint32_t crc32_of(std::string_view bytes) {
  auto* crc32 = zlib_function<unsigned long(unsigned long, const char*, std::size_t)>("crc32_z");
  return static_cast<std::uint32_t>(crc32(0, bytes.data(), bytes.size()));
}

}  // namespace gcache::frameworks

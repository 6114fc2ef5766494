#include "preload/fat_binary.hpp"

#include <dlfcn.h>

#include "base/forks.hpp"
#include "base/zstd.hpp"
#include "cache/compilation.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t linux_64_bit = 0x11;
constexpr std::uint64_t by_lz4 = 0x2000;
constexpr std::uint64_t by_zstd = 0x8000;
constexpr std::uint64_t max_ptx_bytes = 1 << 30;

[[noreturn]] void refuse_image(const char* what) {
  throw Uncacheable(uncached::unsupported, std::string("its fat binary ") + what);
}

// liblz4 is loaded on demand, so that building gcache does not need its header.
std::string decompress_lz4(std::string_view block, std::size_t size) {
  const auto load = [] {
    const ForkGuard held;
    void* library = dlopen("liblz4.so.1", RTLD_NOW | RTLD_LOCAL);
    return library != nullptr ? dlsym(library, "LZ4_decompress_safe") : nullptr;
  };
  auto* decompress_block = reinterpret_cast<int (*)(const char*, char*, int, int)>(load());
  if (decompress_block == nullptr) refuse_image("needs liblz4.so.1, which is not installed");
  std::string text(size, '\0');
  const int room = static_cast<int>(size);
  if (decompress_block(block.data(), text.data(), static_cast<int>(block.size()), room) != room)
    throw Corruption("it is no LZ4 block of that size");
  return text;
}

}  // namespace

std::string ptx_in_fat_binary(const char* image) try {
  const auto head = copy_from<FatBinaryHead>(image);
  const char* start = image + head.head_size;
  const auto member = copy_from<FatBinaryMember>(start);
  if (member.head_size + member.size != head.size) refuse_image("has PTX for several GPUs");
  if (member.options_offset > member.head_size - sizeof(std::uint64_t) ||
      (member.options_offset != 0 &&
       copy_from<std::uint32_t>(start + member.options_offset + sizeof(std::uint32_t)) != 0))
    refuse_image("has options for the compiler");
  const std::uint64_t compression = member.flags ^ linux_64_bit;
  if ((compression != 0 && compression != by_lz4 && compression != by_zstd) ||
      member.reserved != 0 || member.compressed_size > member.size ||
      member.uncompressed_size > max_ptx_bytes)
    refuse_image("has features that gcache does not know");

  const std::string_view bytes(start + member.head_size,
                               compression == 0 ? member.size : member.compressed_size);
  std::string text = compression == 0        ? std::string(bytes)
                     : compression == by_lz4 ? decompress_lz4(bytes, member.uncompressed_size)
                                             : decompress(bytes, member.uncompressed_size);
  text.resize(std::strlen(text.c_str()));
  return text;
} catch (const Corruption&) {
  refuse_image("cannot be decompressed");
}

}  // namespace gcache

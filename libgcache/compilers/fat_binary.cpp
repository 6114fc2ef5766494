#include "compilers/fat_binary.hpp"

#include <dlfcn.h>

#include <array>
#include <tuple>

#include "base/forks.hpp"
#include "base/text.hpp"
#include "base/zstd.hpp"
#include "cache/compilation.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t linux_64_bit = 0x11;
constexpr std::uint64_t for_debugging = 0x2;
constexpr std::uint64_t for_one_gpu = 0x100000;     // as sm_90a is
constexpr std::uint64_t for_one_family = 0x200000;  // as sm_100f is
constexpr std::uint64_t by_lz4 = 0x2000;
constexpr std::uint64_t by_zstd = 0x8000;
constexpr std::uint64_t max_ptx_bytes = 1 << 30;
constexpr const char* unknown = "has features that gcache does not know";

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

struct Member {
  const char* start;
  FatBinaryMember head = copy_from<FatBinaryMember>(start);

  // The driver prefers a later architecture, and then code for just that one or for its family.
  [[nodiscard]] auto rank() const {
    return std::tuple(head.architecture, head.flags & for_one_gpu, head.flags & for_one_family);
  }

  [[nodiscard]] bool runs_on(unsigned architecture) const {
    if ((head.flags & for_one_gpu) != 0) return head.architecture == architecture;
    const bool crosses_families =
        head.kind == FatBinaryMember::ptx && (head.flags & for_one_family) == 0;
    return head.architecture <= architecture &&
           (crosses_families || head.architecture / 10 == architecture / 10);
  }

  [[nodiscard]] std::string_view options() const {
    if (head.options_offset == 0) return {};
    if (head.options_offset > head.head_size - sizeof(std::uint64_t)) refuse_image(unknown);
    const auto [offset, size] =
        copy_from<std::array<std::uint32_t, 2>>(start + head.options_offset);
    if (std::uint64_t{offset} + size > head.head_size) refuse_image(unknown);
    return {start + offset, size};
  }

  // `harmless` has the flags that the caller can deal with.
  [[nodiscard]] std::string text(std::uint64_t harmless) const {
    std::string text = unpacked(harmless);
    text.resize(std::strlen(text.c_str()));
    return text;
  }

  [[nodiscard]] std::string unpacked(std::uint64_t harmless) const try {
    const std::uint64_t compression = (head.flags & ~harmless) ^ linux_64_bit;
    if ((compression != 0 && compression != by_lz4 && compression != by_zstd) ||
        head.reserved != 0 || head.compressed_size > head.size ||
        head.uncompressed_size > max_ptx_bytes)
      refuse_image(unknown);
    const std::string_view bytes(start + head.head_size,
                                 compression == 0 ? head.size : head.compressed_size);
    return compression == 0        ? std::string(bytes)
           : compression == by_lz4 ? decompress_lz4(bytes, head.uncompressed_size)
                                   : decompress(bytes, head.uncompressed_size);
  } catch (const Corruption&) {
    refuse_image("cannot be decompressed");
  }
};

std::vector<Member> members_of(const char* image) {
  const auto head = copy_from<FatBinaryHead>(image);
  std::vector<Member> members;
  for (std::uint64_t offset = 0; offset < head.size;) {
    const std::uint64_t left = head.size - offset;
    if (left < sizeof(FatBinaryMember)) refuse_image(unknown);
    const FatBinaryMember& member =
        members.emplace_back(Member{image + head.head_size + offset}).head;
    if (member.head_size < sizeof member || member.head_size > left ||
        member.size > left - member.head_size)
      refuse_image(unknown);
    offset += member.head_size + member.size;
  }
  return members;
}

// This is __fatBinC_Wrapper_t of fatbinary_section.h. Version 2 is for relocatable code.
struct Wrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* image;
};

}  // namespace

std::string ptx_in_fat_binary(const char* image) {
  const std::vector<Member> members = members_of(image);
  if (members.size() != 1) refuse_image("has PTX for several GPUs");
  if (!members.front().options().empty()) refuse_image("has options for the compiler");
  return members.front().text(0);
}

std::optional<std::vector<std::string>> unpack_fat_binary(std::string_view image) {
  if (image.size() < sizeof(FatBinaryHead) || !is_fat_binary(image.data())) return std::nullopt;
  const auto head = copy_from<FatBinaryHead>(image.data());
  std::vector<std::string> contents;
  if (head.head_size > image.size() || head.size > image.size() - head.head_size) return contents;
  try {
    for (const Member& member : members_of(image.data()))
      contents.push_back(member.unpacked(~(linux_64_bit | by_lz4 | by_zstd)));
  } catch (const Uncacheable&) {
    return contents;
  }
  return contents;
}

std::optional<EmbeddedPtx> ptx_for_gpu(const char* image, unsigned architecture) {
  if (std::strncmp(image, "\xb1\x43\x62\x46\x01", 5) == 0) image = copy_from<Wrapper>(image).image;
  if (!is_fat_binary(image)) return std::nullopt;
  std::optional<Member> ptx;
  std::optional<Member> cubin;
  const auto choose = [&](std::optional<Member>& best, const Member& member) {
    if (member.runs_on(architecture) && (!best || member.rank() > best->rank())) best = member;
  };
  const std::vector<Member> members = members_of(image);
  for (const Member& member : members) {
    if (member.head.kind == FatBinaryMember::cubin) choose(cubin, member);
  }
  for (const Member& member : members) {
    if (member.head.kind == FatBinaryMember::ptx && (!cubin || member.rank() == cubin->rank()))
      choose(ptx, member);
  }
  if (!ptx || contains(ptx->options(), "--compile-only")) return std::nullopt;
  EmbeddedPtx found{ptx->text(for_debugging | for_one_gpu | for_one_family), {}};
  for (const std::string_view word : split(ptx->options(), ' ')) {
    if (!word.empty() && word != "-v") found.options.emplace_back(word);
  }
  return found;
}

}  // namespace gcache

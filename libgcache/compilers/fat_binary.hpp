// Reads the PTX in fat binaries: those that nvcc puts into a program, and those that cuFFT loads
// for each new plan.
//
// NVIDIA does not document the format. The part described here is the same in the output of nvcc 12
// and 13 and in cuFFT. An image that uses anything else is left to the driver.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gcache {

struct FatBinaryHead {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t head_size;
  std::uint64_t size;  // of the members that follow
};

struct FatBinaryMember {
  // The values of `kind`.
  static constexpr std::uint16_t ptx = 1;
  static constexpr std::uint16_t cubin = 2;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t head_size;
  std::uint64_t size;  // of the bytes that follow the head, with padding
  std::uint32_t compressed_size;
  // The offset from the start of this header to two u32 values, which are the offset and the size
  // of the options for ptxas.
  std::uint32_t options_offset;
  std::uint32_t ptx_version;
  std::uint32_t architecture;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t uncompressed_size;
};

// Reads a T from an address that may be unaligned.
template <class T>
T copy_from(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

inline bool is_fat_binary(const char* image) {
  return image != nullptr && std::strncmp(image, "\x50\xed\x55\xba\x01", 5) == 0;
}

// Returns whether `image` is a fat binary whose members are all PTX. It uses only libc, because the
// preloaded library calls it for every module that a program loads.
inline bool is_fat_binary_of_ptx(const char* image) {
  if (!is_fat_binary(image)) return false;
  const auto head = copy_from<FatBinaryHead>(image);
  for (std::uint64_t offset = 0; offset < head.size;) {
    if (head.size - offset < sizeof(FatBinaryMember)) return false;
    const auto member = copy_from<FatBinaryMember>(image + head.head_size + offset);
    if (member.kind != FatBinaryMember::ptx || member.head_size < sizeof member ||
        member.size > head.size)
      return false;
    offset += member.head_size + member.size;
    if (offset == head.size) return true;
  }
  return false;
}

// Returns the decompressed PTX of an image that is_fat_binary_of_ptx has accepted. Throws
// Uncacheable unless the driver would compile exactly this text, with no options from the image.
std::string ptx_in_fat_binary(const char* image);

// Returns the decompressed members of a fat binary, up to the first that cannot be read. Returns
// std::nullopt if `image` is no fat binary. It reads nothing outside `image`.
std::optional<std::vector<std::string>> unpack_fat_binary(std::string_view image);

struct EmbeddedPtx {
  std::string text;
  // The options that nvcc has left for ptxas, such as -maxrregcount=40.
  std::vector<std::string> options;
};

// Returns the PTX of the code that the driver would choose from a fat binary for a GPU of this
// architecture, such as 90. That is PTX that it would compile, or else PTX for the very
// architecture of the cubin that it would take. Any other PTX may be the result of other `#if`
// branches.
//
// `image` may also be the wrapper in which the CUDA runtime passes a fat binary. Returns
// std::nullopt for any other image, and for relocatable code. Throws Uncacheable if the PTX cannot
// be read.
std::optional<EmbeddedPtx> ptx_for_gpu(const char* image, unsigned architecture);

}  // namespace gcache

#include "device/fixed_memory.hpp"

#include <algorithm>
#include <set>

#include "base/units.hpp"
#include "gcache/error.hpp"

namespace gcache {
namespace {

// The driver heeds a wish for an address only if the range is made of such blocks. It puts a
// smaller one among its own.
constexpr std::size_t reservation_unit = 32 * mebibyte;
// The granularity of mappings on the GPUs that CUDA 12 and 13 support.
constexpr std::size_t page_bytes = 2 * mebibyte;

// Widens each range to whole units, and merges those that then touch.
std::vector<DeviceRange> covering(std::vector<DeviceRange> ranges, std::size_t unit) {
  std::ranges::sort(ranges, {}, &DeviceRange::start);
  std::vector<DeviceRange> merged;
  for (const DeviceRange& range : ranges) {
    const CUdeviceptr start = range.start / unit * unit;
    const CUdeviceptr end = (range.start + range.bytes + unit - 1) / unit * unit;
    if (merged.empty() || start > merged.back().start + merged.back().bytes)
      merged.push_back({start, 0});
    merged.back().bytes = std::max<std::size_t>(merged.back().bytes, end - merged.back().start);
  }
  return merged;
}

// Returns the page before and the page after each range. No two ranges may touch.
std::set<CUdeviceptr> margins_of(const std::vector<DeviceRange>& ranges) {
  std::set<CUdeviceptr> pages;
  for (const DeviceRange& range : ranges)
    pages.insert({range.start - page_bytes, range.start + range.bytes});
  return pages;
}

}  // namespace

FixedMemory::FixedMemory(const Gpu& gpu, const std::vector<DeviceRange>& ranges) {
  try {
    for (const DeviceRange& range : covering(ranges, reservation_unit)) {
      if (!reserve(range)) throw Error(addresses_are_taken + std::string("; try again"));
    }
    std::vector<DeviceRange> pieces = covering(ranges, page_bytes);
    for (const CUdeviceptr margin : margins_of(pieces)) {
      const auto holds_it = [&](const DeviceRange& range) {
        return margin - range.start < range.bytes;
      };
      if (std::ranges::any_of(reserved_, holds_it) ||
          reserve({margin / reservation_unit * reservation_unit, reservation_unit}))
        pieces.push_back({margin, page_bytes});
    }
    const CurrentContext current(context_.emplace(gpu));
    for (const DeviceRange& piece : pieces) map(gpu, piece);
  } catch (const Error&) {
    release();
    throw;
  }
}

bool FixedMemory::reserve(const DeviceRange& range) {
  CUdeviceptr start = 0;
  CUDA_CALL(cuMemAddressReserve, &start, range.bytes, std::size_t{0}, range.start, 0ULL);
  if (start == range.start) {
    reserved_.push_back(range);
  } else {
    CUDA_TRY(cuMemAddressFree, start, range.bytes);
  }
  return start == range.start;
}

void FixedMemory::map(const Gpu& gpu, const DeviceRange& range) {
  CUmemAllocationProp kind{};
  kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  kind.location = {CU_MEM_LOCATION_TYPE_DEVICE, gpu.handle()};
  CUmemGenericAllocationHandle memory = 0;
  CUDA_CALL(cuMemCreate, &memory, range.bytes, &kind, 0ULL);
  const CUresult result =
      CUDA_TRY(cuMemMap, range.start, range.bytes, std::size_t{0}, memory, 0ULL);
  // The mapping keeps the memory alive.
  CUDA_TRY(cuMemRelease, memory);
  check_cuda(result, "cuMemMap");
  mapped_.push_back(range);
  const CUmemAccessDesc access{kind.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUDA_CALL(cuMemSetAccess, range.start, range.bytes, &access, std::size_t{1});
}

void FixedMemory::release() {
  for (const DeviceRange& range : mapped_) CUDA_TRY(cuMemUnmap, range.start, range.bytes);
  for (const DeviceRange& range : reserved_) CUDA_TRY(cuMemAddressFree, range.start, range.bytes);
}

}  // namespace gcache

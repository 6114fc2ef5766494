#include "cache/entry_file.hpp"

#include "base/zstd.hpp"
#include "cache/collection.hpp"

namespace gcache {
namespace {

constexpr std::size_t check_bytes = 8;
constexpr std::size_t max_summary_bytes = 4096;
constexpr std::size_t write_bytes = 64 << 10;

std::string check_of(const EntryId& id, std::string_view summary) {
  return std::string(view(Sha256().add(view(id)).add(summary).finish()).substr(0, check_bytes));
}

struct SummaryFrame {
  Summary summary;
  Origin origin = Origin::unverified;
  std::size_t size = 0;
};

// Leaves the position of `file` at the zstd frame.
SummaryFrame read_summary_frame(const File& file, const EntryId& id) {
  std::string frame(skippable_overhead, '\0');
  frame.resize(file.read(frame.data(), frame.size()));
  Decoder sizes(frame);
  sizes.u32();
  const std::size_t size = Decoder::within(sizes.u32(), max_summary_bytes, "the size of a summary");
  frame.resize(skippable_overhead + size);
  frame.resize(skippable_overhead + file.read(frame.data() + skippable_overhead, size));

  Decoder whole(frame);
  Decoder in(skippable_content(whole));
  const std::string_view check = in.raw(check_bytes);
  if (check != check_of(id, in.rest())) throw Damage("the checksum of its summary is wrong");
  SummaryFrame read{decode_summary(in, id), Origin::unverified, frame.size()};
  if (!in.rest().empty())
    read.origin = static_cast<Origin>(
        in.number(static_cast<std::uint8_t>(Origin::verified), "the origin of an entry"));
  return read;
}

Stamp regular_file_stamp(const File& file) {
  const Stamp stamp = file.stamp();
  if (!stamp.is_file()) throw Damage("it is not a file");
  return stamp;
}

}  // namespace

std::uint64_t write_entry_file(const File& file, EntryReader& entry, Packing packing) {
  Encoder summary;
  encode(summary, entry.summary());
  summary.number(static_cast<std::uint8_t>(entry.origin));
  std::string pending =
      skippable_frame(check_of(entry.summary().id, summary.bytes()) + summary.bytes());
  std::uint64_t written = 0;
  const auto flush = [&] {
    file.write(pending);
    written += pending.size();
    pending.clear();
  };
  const auto collect = [&](std::string_view piece) {
    if (pending.append(piece).size() >= write_bytes) flush();
  };
  FrameWriter frame(collect, entry.summary().size, packing == Packing::tight ? 15 : 1);
  entry.copy_encoded([&](std::string_view piece) { frame.write(piece); });
  flush();
  return written;
}

Summary read_entry_summary(const File& file, const EntryId& id) {
  regular_file_stamp(file);
  return read_summary_frame(file, id).summary;
}

EntryReader read_entry_file(File file, const EntryId& id) {
  const std::uint64_t size = regular_file_stamp(file).size;
  const auto [summary, origin, offset] = read_summary_frame(file, id);
  EntryReader entry = open_listed(read_frame(std::move(file), size - offset), summary);
  entry.origin = origin;
  return entry;
}

}  // namespace gcache

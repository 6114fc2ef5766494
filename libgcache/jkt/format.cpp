#include "jkt/format.hpp"

#include "base/zstd.hpp"
#include "cache/limits.hpp"

namespace gcache::jkt {
namespace {

constexpr std::string_view signature = "gcachejk";
constexpr std::size_t signature_end = skippable_overhead + signature.size();
constexpr std::size_t trailer_field_bytes = 12;
constexpr std::size_t trailer_bytes = skippable_overhead + trailer_field_bytes + sizeof(Digest);

// Bounds the size of a compressed frame. zstd adds less than one part in 128, plus a few bytes.
constexpr std::uint64_t frame_limit(std::uint64_t content) { return content + content / 128 + 512; }

Digest tail_digest(std::string_view index_frame, std::string_view trailer_fields) {
  return Sha256().add(encode_header()).add(index_frame).add(trailer_fields).finish();
}

}  // namespace

std::string encode_header() {
  return skippable_frame(Encoder().raw(signature).u32(version).u32(0).bytes());
}

void check_header(std::string_view start, const std::string& name) {
  if (start.empty())
    throw Error(name + " is empty, not a gcache file; write one with `gcache save`");
  if (!encode_header().starts_with(start.substr(0, signature_end))) {
    throw Error(name + " is not a gcache file (it lacks gcache's header, as do the .jkt files of " +
                "other programs); write one with `gcache save`");
  }
  if (start.size() < header_bytes) throw Corruption("it is truncated");
  Decoder in(start.substr(signature_end));
  const std::uint32_t found = in.u32();
  if (found == 0) throw Corruption("its format version is 0");
  if (found > version) {
    throw Error(name + " has the newer format version " + std::to_string(found) +
                ", and this gcache reads up to " + std::to_string(version) + "; upgrade gcache");
  }
  if (const std::uint32_t flags = in.u32(); flags != 0) {
    throw Error(name + " needs features of a newer version (flags " + std::to_string(flags) +
                "); upgrade gcache");
  }
}

std::string encode_index(const Index& index) {
  Encoder out;
  out.number(index.block_size).number(index.blocks.size());
  for (const Block& block : index.blocks) {
    out.number(block.stream).number(block.frame_size).raw(view(block.frame_digest));
  }
  // Ids do not compress, so they are stored together, where they do not hinder the compression of
  // the summaries.
  for (const Summary& entry : index.entries) out.raw(view(entry.id));
  for (const Summary& entry : index.entries) encode(out, entry);
  return out.take();
}

Index decode_index(std::string_view bytes, std::uint64_t entry_count) {
  Decoder in(bytes);
  Index index;
  index.block_size = in.number(limits::block_bytes, "the block size");
  if (index.block_size == 0) throw Corruption("the block size is 0");
  const std::size_t block_count = in.count(bytes.size() / sizeof(Digest), "the number of blocks");
  std::uint64_t offset = header_bytes;
  PerStream<std::uint64_t> blocks{};
  PerStream<std::uint64_t> sizes{};
  while (index.blocks.size() < block_count) {
    const auto stream = static_cast<Stream>(in.number(bodies, "the stream of a block"));
    ++blocks[stream];
    const std::uint64_t size = in.number(frame_limit(index.block_size), "the size of a block");
    index.blocks.push_back({stream, size, in.array<sizeof(Digest)>(), offset});
    offset += size;
  }
  Decoder ids(in.raw(entry_count * sizeof(EntryId)));
  index.entries.reserve(entry_count);
  while (index.entries.size() < entry_count) {
    Summary entry = decode_summary(in, ids.array<sizeof(EntryId)>());
    if (!index.entries.empty() && !comes_before(index.entries.back(), entry)) {
      throw Corruption("its entries are out of order");
    }
    for (const Stream stream : {heads, bodies}) sizes[stream] += stream_sizes(entry)[stream];
    index.entries.push_back(std::move(entry));
  }
  in.expect_end();
  for (const Stream stream : {heads, bodies}) {
    if (blocks[stream] != (sizes[stream] + index.block_size - 1) / index.block_size) {
      throw Corruption("its blocks do not match its entries");
    }
  }
  return index;
}

std::string encode_tail(std::string_view index, std::uint64_t entry_count, int level) {
  const std::string frame = skippable_frame(compress(index, level));
  Encoder trailer;
  for (const std::uint64_t field : {std::uint64_t{frame.size()}, index.size(), entry_count}) {
    trailer.u32(static_cast<std::uint32_t>(field));
  }
  trailer.raw(view(tail_digest(frame, trailer.bytes())));
  return frame + skippable_frame(trailer.bytes());
}

Index read_tail(const File& file) {
  const std::uint64_t file_size = file.stamp().size;
  if (file_size < header_bytes + trailer_bytes) throw Corruption("it is truncated");
  const std::uint64_t trailer_offset = file_size - trailer_bytes;
  const std::string trailer = file.read_at(trailer_offset, trailer_bytes);
  Decoder in(trailer);
  if (in.u32() != skippable_magic || in.u32() != trailer_bytes - skippable_overhead) {
    throw Corruption("it is truncated, or its end is overwritten");
  }
  const std::string_view fields = in.rest().substr(0, trailer_field_bytes);
  const auto frame_size = Decoder::within(in.u32(), frame_limit(limits::index_bytes),
                                          "the compressed size of the index");
  const auto index_size = Decoder::within(in.u32(), limits::index_bytes, "the size of the index");
  const auto entry_count = Decoder::within(in.u32(), limits::file_entries, "the number of entries");
  if (frame_size > trailer_offset - header_bytes)
    throw Corruption("its index is larger than the file");

  const std::uint64_t index_offset = trailer_offset - frame_size;
  const std::string frame = file.read_at(index_offset, frame_size);
  if (in.array<sizeof(Digest)>() != tail_digest(frame, fields)) {
    throw Corruption("the checksum of its index is wrong");
  }
  Decoder frame_in(frame);
  const std::string_view compressed = skippable_content(frame_in);
  frame_in.expect_end();
  Index index = decode_index(decompress(compressed, index_size), entry_count);
  const std::uint64_t blocks_end =
      index.blocks.empty() ? header_bytes
                           : index.blocks.back().offset + index.blocks.back().frame_size;
  if (blocks_end != index_offset) throw Corruption("bytes are missing from it or were added to it");
  return index;
}

}  // namespace gcache::jkt

#include "cache/entry.hpp"

#include <algorithm>
#include <utility>

#include "cache/limits.hpp"

namespace gcache {
namespace {

constexpr std::size_t head_size_bytes = 4;

EntryId make_id(const Digest& key, std::string_view manifest) {
  const Digest variant = Sha256().add(view(key)).add(manifest).finish();
  EntryId id{};
  std::copy_n(key.begin(), id_key_bytes, id.begin());
  std::copy_n(variant.begin(), id.size() - id_key_bytes, id.begin() + id_key_bytes);
  return id;
}

}  // namespace

const std::string* find_output(const std::vector<Output>& outputs, std::string_view role,
                               std::string_view name) {
  for (const Output& output : outputs) {
    if (output.role == role && output.name == name) return &output.bytes.text();
  }
  return nullptr;
}

bool any_output_contains(const std::vector<Output>& outputs, std::string_view text) {
  return std::ranges::any_of(outputs,
                             [&](const Output& output) { return output.bytes.contains(text); });
}

bool comes_before(const Summary& a, const Summary& b) {
  const auto order = [](const Summary& entry) {
    const Label& label = entry.label;
    return std::array<std::string_view, 4>{label.compiler, label.name, label.archs, view(entry.id)};
  };
  return order(a) < order(b);
}

void encode(Encoder& out, const Summary& summary) {
  encode(out, summary.label);
  out.number(summary.size).number(summary.head_size).number(summary.compile_milliseconds);
}

Summary decode_summary(Decoder& in, const EntryId& id) {
  Summary summary{id, decode_label(in), in.number(limits::entry_bytes, "the size of an entry")};
  summary.head_size = in.number(summary.size, "the size of an entry's head");
  summary.compile_milliseconds = in.number();
  return summary;
}

Blob encode_entry(const Entry& entry) {
  Encoder head;
  head.number(0);  // no flags
  encode(head, entry.request);
  head.text(entry.manifest).number(entry.compile_milliseconds).number(entry.outputs.size());
  for (const Output& output : entry.outputs) {
    head.text(output.role).text(output.name).number(output.bytes.size());
  }
  head.number(entry.attachments.size());
  for (const Attachment& attachment : entry.attachments) {
    head.text(attachment.name).text(attachment.bytes);
  }
  Encoder out;
  out.u32(static_cast<std::uint32_t>(head.bytes().size())).raw(head.bytes());
  std::vector<Blob> parts{out.take()};
  for (const Output& output : entry.outputs) parts.push_back(output.bytes);
  return Blob::joined(std::move(parts));
}

EntryReader::EntryReader(std::function<std::unique_ptr<Reader>()> open)
    : open_(std::move(open)),
      bytes_(open_()),
      head_size_(bytes_->read(head_size_bytes)),
      head_(bytes_->read(Decoder::within(Decoder(head_size_).u32(), limits::head_bytes,
                                         "the size of an entry's head"))) {
  decode_head();
  key_ = entry_.request.key();
  const std::uint64_t head_size = head_size_bytes + head_.size();
  summary_ = {make_id(key_, entry_.manifest), entry_.request.label, head_size, head_size,
              entry_.compile_milliseconds};
  for (const std::uint64_t size : output_sizes_) summary_.size += size;
  Decoder::within(summary_.size, limits::entry_bytes, "the size of an entry");
}

EntryReader reader_of(Blob encoded) {
  return EntryReader([encoded = std::move(encoded)] { return encoded.open(); });
}

void EntryReader::decode_head() {
  Decoder in(head_);
  if (in.number() != 0) throw Corruption("an entry uses a feature of a newer gcache");
  entry_.request = decode_request(in);
  entry_.manifest = in.text();
  entry_.compile_milliseconds = in.number(UINT32_MAX, "a compile time");
  entry_.outputs.resize(in.count(limits::list_items, "the number of outputs"));
  for (Output& output : entry_.outputs) {
    output.role = in.text();
    output.name = in.text();
    output_sizes_.push_back(in.number(limits::entry_bytes, "the size of an output"));
  }
  entry_.attachments.resize(in.count(limits::list_items, "the number of attachments"));
  for (Attachment& attachment : entry_.attachments) {
    attachment.name = in.text();
    attachment.bytes = in.text();
  }
  in.expect_end();
}

Entry EntryReader::read_all(std::uint64_t most_held) {
  const Blob whole = Blob::of_stream(open_, summary_.size);
  std::uint64_t offset = summary_.head_size;
  for (std::size_t i = 0; i < output_sizes_.size(); offset += output_sizes_[i++]) {
    const std::uint64_t size = output_sizes_[i];
    if (size <= most_held) {
      entry_.outputs[i].bytes = bytes_->read(size);
      most_held -= size;
    } else {
      bytes_->copy(size, [](std::string_view) {});
      entry_.outputs[i].bytes = whole.part(offset, size);
    }
  }
  std::exchange(bytes_, nullptr)->expect_end();
  return std::move(entry_);
}

void EntryReader::copy_encoded(const Sink& sink) {
  sink(head_size_);
  sink(head_);
  bytes_->copy(summary_.size - summary_.head_size, sink);
  bytes_->expect_end();
}

Digest EntryReader::payload_digest() {
  Sha256 hash;
  copy_encoded([&](std::string_view piece) { hash.add(piece); });
  return hash.finish();
}

}  // namespace gcache

#include "cache/entry.hpp"

#include <algorithm>
#include <tuple>

#include "base/text.hpp"
#include "cache/limits.hpp"

namespace gcache {
namespace {

constexpr std::size_t head_size_bytes = 4;

EntryId make_id(const Digest& key, std::string_view inputs) {
  const Digest variant = Sha256().add(view(key)).add(inputs).finish();
  EntryId id{};
  std::copy_n(key.begin(), id_key_bytes, id.begin());
  std::copy_n(variant.begin(), id.size() - id_key_bytes, id.begin() + id_key_bytes);
  return id;
}

}  // namespace

const std::string* find_output(const std::vector<Output>& outputs, std::string_view role,
                               std::string_view name) {
  for (const Output& output : outputs) {
    if (output.role == role && output.name == name) return &output.bytes;
  }
  return nullptr;
}

bool any_holds(const std::vector<Output>& outputs, std::string_view text) {
  return std::any_of(outputs.begin(), outputs.end(),
                     [&](const Output& output) { return contains(output.bytes, text); });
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

std::string encode_entry(const Entry& entry) {
  Encoder head;
  head.number(0);  // no flags
  encode(head, entry.request);
  head.text(entry.inputs).number(entry.compile_milliseconds).number(entry.outputs.size());
  for (const Output& output : entry.outputs) {
    head.text(output.role).text(output.name).number(output.bytes.size());
  }
  head.number(entry.attachments.size());
  for (const Attachment& attachment : entry.attachments) {
    head.text(attachment.name).text(attachment.bytes);
  }
  Encoder out;
  out.u32(static_cast<std::uint32_t>(head.bytes().size())).raw(head.bytes());
  for (const Output& output : entry.outputs) out.raw(output.bytes);
  return out.take();
}

EntryReader::EntryReader(std::unique_ptr<Reader> bytes)
    : bytes_(std::move(bytes)),
      head_size_(bytes_->read(head_size_bytes)),
      head_(bytes_->read(Decoder::within(Decoder(head_size_).u32(), limits::head_bytes,
                                         "the size of an entry's head"))) {
  decode_head();
  key_ = entry_.request.key();
  const std::uint64_t head_size = head_size_bytes + head_.size();
  summary_ = {make_id(key_, entry_.inputs), entry_.request.label, head_size, head_size,
              entry_.compile_milliseconds};
  for (const std::uint64_t size : output_sizes_) summary_.size += size;
  Decoder::within(summary_.size, limits::entry_bytes, "the size of an entry");
}

EntryReader reader_of(std::string encoded) {
  return EntryReader(std::make_unique<MemoryReader>(std::move(encoded)));
}

void EntryReader::decode_head() {
  Decoder in(head_);
  if (in.number() != 0) throw Damage("an entry uses a feature of a newer gcache");
  entry_.request = decode_request(in);
  entry_.inputs = in.text();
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

Entry EntryReader::read_all() {
  for (std::size_t i = 0; i < output_sizes_.size(); ++i) {
    entry_.outputs[i].bytes = bytes_->read(output_sizes_[i]);
  }
  bytes_->expect_end();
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

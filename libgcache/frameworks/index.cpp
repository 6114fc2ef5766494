#include "frameworks/index.hpp"

#include <set>

#include "frameworks/format.hpp"

namespace gcache::frameworks {
namespace {
constexpr std::size_t max_indexed_items = 20'000;
}

ItemIndex::ItemIndex(const std::string& program_name)
    : request_{{format::index, program_name, ""}, {}, {}, {}} {}

void ItemIndex::read_from(Storage& storage) {
  for (const EntryId& id : storage.find(request_.key())) {
    try {
      std::optional<EntryReader> reader = storage.open(id);
      if (!reader || reader->key() != request_.key()) continue;
      Decoder::within(reader->summary().size, 64 * mebibyte, "the size of an index");
      const Entry entry = reader->read_all();
      const std::string* bytes = find_output(entry.outputs, format::index);
      for (Decoder in(bytes != nullptr ? std::string_view(*bytes) : ""); !in.rest().empty();) {
        const Digest key = in.array<sizeof(Digest)>();
        const EntryId item = in.array<sizeof(EntryId)>();
        add({key, decode_summary(in, item)});
      }
    } catch (const Corruption&) {
      storage.discard_corrupt(id);
    }
  }
}

void ItemIndex::add(IndexedItem item) { items_.push_back(std::move(item)); }

Entry ItemIndex::to_entry() const {
  std::set<Digest> keys;
  std::vector<const IndexedItem*> kept;
  for (auto item = items_.rbegin(); item != items_.rend() && kept.size() < max_indexed_items;
       ++item) {
    if (keys.insert(item->key).second) kept.push_back(&*item);
  }
  std::ranges::reverse(kept);
  Encoder out;
  for (const IndexedItem* item : kept)
    encode(out.raw(view(item->key)).raw(view(item->summary.id)), item->summary);
  Entry entry;
  entry.request = request_;
  entry.outputs = {{format::index, "", out.take()}};
  return entry;
}

}  // namespace gcache::frameworks

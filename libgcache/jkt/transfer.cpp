#include "jkt/transfer.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <span>

#include "base/parallel.hpp"
#include "cache/batch.hpp"
#include "cache/trust.hpp"
#include "cache/twins.hpp"

namespace gcache::jkt {
namespace {

constexpr std::uint64_t max_held_bytes = 4 << 20;
constexpr unsigned max_load_threads = 8;

class Meter {
 public:
  Meter(const Progress& progress, std::uint64_t total) : progress_(progress), total_(total) {}

  void advance(std::uint64_t bytes) {
    const std::lock_guard guard(mutex_);
    done_ += bytes;
    if (progress_) progress_(done_, total_);
  }

 private:
  const Progress& progress_;
  std::uint64_t total_;
  std::uint64_t done_ = 0;
  std::mutex mutex_;
};

std::uint64_t total_size(const std::vector<Summary>& entries) {
  std::uint64_t total = 0;
  for (const Summary& entry : entries) total += entry.size;
  return total;
}

// Where an entry is on offer.
struct Offer {
  const Summary* entry;
  const Selection* selection;
};

// An entry that has been read to its end, and so is sound. Nothing may reach the writer before
// that, as a pipe cannot take it back. A small one is held; a large one is read again.
struct Checked {
  const Offer* offer = nullptr;
  Summary summary;
  Standing standing;
  std::optional<std::string> bytes;
};

std::optional<Checked> check(const Offer& offer, bool with_digest,
                             std::uint64_t most_held = max_held_bytes) {
  const Selection& selection = *offer.selection;
  Checked checked;
  const bool sound = with_entry(*selection.collection, offer.entry->id, [&](EntryReader& entry) {
    if (selection.change) {
      Entry whole = entry.read_all();
      selection.change(whole, entry.origin);
      entry = reader_of(encode_entry(whole));
    }
    checked = {&offer, entry.summary(), {}, {}};
    if (selection.change || checked.summary.size <= most_held)
      checked.bytes.emplace().reserve(checked.summary.size);
    Sha256 hash;
    entry.copy_encoded([&](std::string_view piece) {
      if (with_digest) hash.add(piece);
      if (checked.bytes) *checked.bytes += piece;
    });
    checked.standing = Standing::of(entry.head(), hash.finish());
  });
  if (!sound) return std::nullopt;
  return checked;
}

Entry whole_entry(const Checked& checked) {
  const auto again = check(*checked.offer, false, UINT64_MAX);
  if (!again)
    throw Error(checked.offer->selection->collection->name() +
                " changed while it was read; try again");
  return reader_of(*again->bytes).read_all();
}

// Of the offers of one id.
std::optional<Checked> choose(std::span<const Offer> offers) {
  std::vector<Checked> sound;
  std::exception_ptr refusal;
  for (const Offer& offer : offers) {
    try {
      if (auto checked = check(offer, offers.size() > 1)) sound.push_back(std::move(*checked));
    } catch (const Untrusted&) {
      refusal = std::current_exception();
    }
  }
  if (sound.empty() && refusal) std::rethrow_exception(refusal);
  if (sound.empty()) return std::nullopt;
  std::sort(sound.begin(), sound.end(),
            [](const Checked& a, const Checked& b) { return a.standing.outranks(b.standing); });
  Checked best = std::move(sound.front());
  std::optional<Entry> heir;
  for (const Checked& other : std::span(sound).subspan(1)) {
    if (!best.standing.may_gain_from(other.standing)) continue;
    if (!heir) heir = whole_entry(best);
    inherit(*heir, whole_entry(other));
  }
  if (heir) best.summary = reader_of(*(best.bytes = encode_entry(*heir))).summary();
  return best;
}

bool write_entry(const Checked& checked, Writer& writer) {
  if (checked.bytes) {
    writer.begin_entry(checked.summary);
    writer.write(*checked.bytes);
    return true;
  }
  bool begun = false;
  const bool written = with_entry(
      *checked.offer->selection->collection, checked.summary.id, [&](EntryReader& entry) {
        begun = true;
        writer.begin_entry(entry.summary());
        entry.copy_encoded([&](std::string_view piece) { writer.write(piece); });
      });
  if (begun && !written) {
    throw Error(checked.offer->selection->collection->name() +
                " was damaged while it was read; try again");
  }
  return written;
}

struct Rival {
  Collection* collection;
  Origin origin;
  Standing standing;
};

std::optional<Rival> rival_in(Collection& collection, const EntryId& id) {
  std::optional<Rival> rival;
  with_entry(collection, id, [&](EntryReader& entry) {
    rival = {&collection, entry.origin, Standing::of(entry.head(), entry.payload_digest())};
  });
  return rival;
}

// Returns whether the store lacked the entry.
bool stage(Archive& file, const EntryId& id, Store& store, Batch& batch) {
  const auto stored = rival_in(store, id);
  const auto offered = stored ? rival_in(file, id) : std::nullopt;
  if (!stored || !offered) {
    with_entry(file, id, [&](EntryReader& entry) { batch.add(entry); });
    return !stored;
  }
  const bool is_replaced =
      offered->standing.outranks(stored->standing) ||
      (stored->origin == Origin::unverified && offered->origin != Origin::unverified);
  const Rival& winner = is_replaced ? *offered : *stored;
  const Rival& loser = is_replaced ? *stored : *offered;
  const bool inherits = winner.standing.may_gain_from(loser.standing);
  if (!is_replaced && !inherits) {
    batch.keep(id);
    return false;
  }
  with_entry(*winner.collection, id, [&](EntryReader& entry) {
    if (!inherits) return batch.add(entry);
    Entry heir = entry.read_all();
    with_entry(*loser.collection, id, [&](EntryReader& other) { inherit(heir, other.read_all()); });
    EntryReader enriched = reader_of(encode_entry(heir));
    enriched.origin = entry.origin;
    batch.add(enriched);
  });
  return false;
}

// The boundaries of up to `parts` runs of entries with about equal bytes.
std::vector<std::size_t> split_evenly(const std::vector<Summary>& entries, unsigned parts) {
  const std::uint64_t share = total_size(entries) / parts + 1;
  std::vector<std::size_t> bounds{0};
  std::uint64_t size = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    size += entries[i].size;
    if (size >= share * bounds.size() || i + 1 == entries.size()) bounds.push_back(i + 1);
  }
  return bounds;
}

}  // namespace

bool with_entry(Collection& collection, const EntryId& id,
                const std::function<void(EntryReader&)>& use) {
  try {
    std::optional<EntryReader> entry = collection.open(id);
    if (entry) use(*entry);
    return entry.has_value();
  } catch (const Damage& damage) {
    if (!collection.heal(id)) refuse(collection.name(), damage);
    return false;
  }
}

Written write_union(const std::vector<Selection>& selections, const File& out,
                    const Progress& progress, std::uint64_t block_size) {
  std::vector<std::shared_ptr<const std::vector<Summary>>> lists;
  std::vector<Offer> offers;
  std::uint64_t total = 0;
  for (const Selection& selection : selections) {
    for (const Summary& entry : *lists.emplace_back(selection.collection->list())) {
      if (selection.wanted && !selection.wanted(entry)) continue;
      offers.push_back({&entry, &selection});
      total += entry.size;
    }
  }
  std::sort(offers.begin(), offers.end(),
            [](const Offer& a, const Offer& b) { return comes_before(*a.entry, *b.entry); });

  Meter meter(progress, total);
  Writer writer(out, block_size);
  Written written;
  for (auto offer = offers.begin(); offer != offers.end();) {
    const auto end = std::find_if(offer, offers.end(), [&](const Offer& other) {
      return other.entry->id != offer->entry->id;
    });
    if (const auto best = choose({offer, end}); best && write_entry(*best, writer)) {
      ++written.entries;
      if (best->standing.signatures > 0) ++written.signed_entries;
    }
    for (; offer != end; ++offer) meter.advance(offer->entry->size);
  }
  written.bytes = writer.finish();
  return written;
}

Loaded load(Archive& file, Store& store, const Progress& progress) try {
  const auto entries = file.list();
  Meter meter(progress, total_size(*entries));
  Batch batch(store);
  std::atomic<std::uint64_t> added = 0;
  const unsigned threads = std::min(core_count(), max_load_threads);
  const std::vector<std::size_t> bounds = split_evenly(*entries, threads);
  parallel_for(bounds.size() - 1, threads, [&](std::size_t part) {
    const std::unique_ptr<Archive> own = file.second_view();
    for (std::size_t i = bounds[part]; i < bounds[part + 1]; ++i) {
      if (stage(*own, (*entries)[i].id, store, batch)) ++added;
      meter.advance((*entries)[i].size);
    }
  });
  store.ledger().record_loaded(*entries);
  const Tally evicted = batch.commit();
  return {entries->size(), added, evicted};
} catch (const OverLimit& error) {
  throw Error("cannot load " + file.name() + ": " + error.what() +
              ", or trim the file with `gcache prune`");
}

Verified verify(Collection& collection, const Progress& progress) {
  const auto entries = collection.list();
  Meter meter(progress, total_size(*entries));
  Verified verified;
  for (const Summary& listed : *entries) {
    with_entry(collection, listed.id, [&](EntryReader& entry) {
      entry.copy_encoded([](std::string_view) {});
      ++verified.entries;
      if (count_signatures(entry.head()) > 0) ++verified.signed_entries;
    });
    meter.advance(listed.size);
  }
  return verified;
}

}  // namespace gcache::jkt

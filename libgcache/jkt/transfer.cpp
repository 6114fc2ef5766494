#include "jkt/transfer.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/parallel.hpp"
#include "cache/batch.hpp"
#include "cache/trust.hpp"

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
  Collection* collection = nullptr;
  Summary summary;
  Digest digest{};
  std::optional<std::string> bytes;
};

std::optional<Checked> check(const Offer& offer, bool with_digest) {
  Collection* collection = offer.selection->collection;
  Checked checked{collection, {}, {}, {}};
  const bool sound = with_entry(*collection, offer.entry->id, [&](EntryReader& entry) {
    if (offer.selection->change) {
      Entry whole = entry.read_all();
      offer.selection->change(whole, entry.origin);
      entry = reader_of(encode_entry(whole));
    }
    checked.summary = entry.summary();
    if (offer.selection->change || checked.summary.size <= max_held_bytes)
      checked.bytes.emplace().reserve(entry.summary().size);
    Sha256 hash;
    entry.copy_encoded([&](std::string_view piece) {
      if (with_digest) hash.add(piece);
      if (checked.bytes) *checked.bytes += piece;
    });
    checked.digest = hash.finish();
  });
  if (!sound) return std::nullopt;
  return checked;
}

bool write_entry(const Checked& checked, Writer& writer) {
  if (checked.bytes) {
    writer.begin_entry(checked.summary);
    writer.write(*checked.bytes);
    return true;
  }
  bool begun = false;
  const bool written = with_entry(*checked.collection, checked.summary.id, [&](EntryReader& entry) {
    begun = true;
    writer.begin_entry(entry.summary());
    entry.copy_encoded([&](std::string_view piece) { writer.write(piece); });
  });
  if (begun && !written) {
    throw Error(checked.collection->name() + " was damaged while it was read; try again");
  }
  return written;
}

struct Rival {
  Origin origin;
  Digest digest;
};

std::optional<Rival> rival_in(Collection& collection, const EntryId& id) {
  std::optional<Rival> rival;
  with_entry(collection, id, [&](EntryReader& entry) {
    rival = {entry.origin, entry.payload_digest()};
  });
  return rival;
}

// Returns whether the store lacked the entry.
bool stage(Archive& file, const EntryId& id, Store& store, Batch& batch) {
  const auto stored = rival_in(store, id);
  const auto offered = stored ? rival_in(file, id) : std::nullopt;
  if (stored && offered && view(stored->digest) <= view(offered->digest) &&
      (stored->origin != Origin::unverified || offered->origin == Origin::unverified)) {
    batch.keep(id);
  } else {
    with_entry(file, id, [&](EntryReader& entry) { batch.add(entry); });
  }
  return !stored;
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
    const bool contested = end - offer > 1;
    std::optional<Checked> best;
    std::exception_ptr refusal;
    for (; offer != end; ++offer) {
      std::optional<Checked> checked;
      try {
        checked = check(*offer, contested);
      } catch (const Untrusted&) {
        refusal = std::current_exception();
      }
      if (checked && (!best || view(checked->digest) < view(best->digest))) {
        best = std::move(checked);
      }
      meter.advance(offer->entry->size);
    }
    if (!best && refusal) std::rethrow_exception(refusal);
    if (best && write_entry(*best, writer)) ++written.entries;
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
      if (is_signed(entry.head())) ++verified.signed_entries;
    });
    meter.advance(listed.size);
  }
  return verified;
}

}  // namespace gcache::jkt

#include <doctest/doctest.h>

#include "cache/batch.hpp"
#include "support/samples.hpp"

namespace gcache::test {
namespace {

Entry entry_of_size(std::uint64_t identity, std::size_t size) {
  Random random(identity);
  Entry entry = sample_entry(identity * 3, random);
  entry.outputs = {{"cubin", "", random_bytes(random, size)}};
  return entry;
}

std::uint64_t size_of(const Store& store) {
  std::uint64_t bytes = 0;
  for (const StoredEntry& entry : store.scan()) bytes += entry.bytes;
  return bytes;
}

}  // namespace

TEST_CASE("a store never stays over its limit, and keeps most of what fits") {
  const Folder folder;
  Store store(folder.path(), 100'000);
  Random random(4);
  for (std::uint64_t identity = 0; identity < 300; ++identity) {
    const EntryId id = put(store, entry_of_size(identity, random() % 2000));
    CHECK(size_of(store) <= 100'000);
    CHECK(store.open(id));
  }
  CHECK(size_of(store) > 85'000);
}

TEST_CASE("a lost ledger does not lose the limit") {
  const Folder folder;
  Store store(folder.path(), 35'000);
  for (std::uint64_t identity = 0; identity < 6; ++identity) {
    put(store, entry_of_size(identity, 10'000));
    write_text(folder / "v1/counters", "\xff rubbish");
  }
  CHECK(store.scan().size() == 3);
}

TEST_CASE("a batch that is not committed, or is over the limit, leaves nothing") {
  const Folder folder;
  Store store(folder.path(), 15'000);
  {
    Batch batch(store);
    EntryReader first = reader_of(entry_of_size(1, 10'000));
    EntryReader second = reader_of(entry_of_size(2, 10'000));
    batch.add(first);
    CHECK_THROWS_AS(batch.add(second), OverLimit);
  }
  CHECK(store.scan().empty());
  for_each_name(store.staging_folder(), [](std::string_view) { FAIL("something was left"); });
}

TEST_CASE("a batch that cannot publish all of its entries takes the others back") {
  const Folder folder;
  Store store(folder.path(), UINT64_MAX);
  Batch batch(store);
  EntryReader first = reader_of(entry_of_size(1, 10));
  EntryReader second = reader_of(entry_of_size(2, 10));
  batch.add(first);
  batch.add(second);
  make_folders(store.path_of(second.summary().id) + "/in the way");
  CHECK_THROWS_AS(batch.commit(), Error);
  CHECK(!store.open(first.summary().id));
}

TEST_CASE("only the batches of dead processes are cleared") {
  const Folder folder;
  Store store(folder.path(), UINT64_MAX);
  Batch live(store);
  EntryReader entry = reader_of(entry_of_size(1, 10));
  live.add(entry);
  make_folders(store.staging_folder() + "/batch-42");
  write_text(store.staging_folder() + "/batch-42/x.staged", "half");
  clear_abandoned_batches(store);
  CHECK(!stamp_of(store.staging_folder() + "/batch-42"));
  live.commit();
  CHECK(store.scan().size() == 1);
}

TEST_CASE("no flipped bit in an entry's file gives another entry") {
  const Folder folder;
  Store store(folder.path(), UINT64_MAX);
  const Entry entry = entry_of_size(1, 100);
  const std::string path = store.path_of(put(store, entry));
  const std::string sound = read_text(path);
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string damaged = sound;
    damaged[i] = static_cast<char>(damaged[i] ^ (1 << (i % 8)));
    write_text(path, damaged);
    for (const Entry& found : all_entries(store)) CHECK((found == entry));
  }
  CHECK(store.healed() > sound.size() - 4);
}

TEST_CASE("the record of uses stays small and loses no use") {
  const Folder folder;
  Store store(folder.path(), UINT64_MAX);
  const Summary used = reader_of(entry_of_size(1, 10)).summary();
  const Summary loaded = reader_of(entry_of_size(2, 10)).summary();
  put(store, entry_of_size(1, 10));
  put(store, entry_of_size(2, 10));
  Event event;
  event.id = used.id;
  store.ledger().record(event);
  store.ledger().record_loaded(std::vector<Summary>(40'000, used));
  store.ledger().record_loaded(std::vector<Summary>(40'000, loaded));
  CHECK(read_text(folder / "v1/uses").size() < 100);
  CHECK((store.ledger().used() == std::set<EntryId>{used.id}));
}

TEST_CASE("the history is bounded and keeps the latest") {
  const Folder folder;
  Store store(folder.path(), UINT64_MAX);
  Event event;
  event.reason = "a\tb\n" + std::string(1000, 'x');
  for (int i = 0; i < 1000; ++i) {
    event.source = std::to_string(i);
    store.ledger().record(event);
  }
  const auto history = store.ledger().history(SIZE_MAX);
  CHECK(history.size() > 100);
  CHECK(history.size() < 300);
  CHECK(history.back().source == "999");
  CHECK(history.back().reason.starts_with("a\\x09b\\x0ax"));
}

}  // namespace gcache::test

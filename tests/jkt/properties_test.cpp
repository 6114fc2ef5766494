#include <doctest/doctest.h>

#include <algorithm>

#include "jkt/transfer.hpp"
#include "support/samples.hpp"

namespace gcache::test {
namespace {

// Small, so that entries cross blocks.
constexpr std::uint64_t block_size = 4096;
constexpr std::uint64_t seeds = 25;

std::unique_ptr<jkt::Archive> archive_of(const std::string& bytes) {
  File file = File::in_memory("test.jkt");
  file.write(bytes);
  return jkt::Archive::open_file(std::move(file));
}

std::string written(const std::vector<jkt::Selection>& selections) {
  const File file = File::in_memory("out.jkt");
  jkt::write_union(selections, file, {}, block_size);
  return file.contents();
}

std::string saved(Storage& storage) { return written({{&storage, {}}}); }

std::string merged(const std::string& a, const std::string& b) {
  return written({{archive_of(a).get(), {}}, {archive_of(b).get(), {}}});
}

// Few identities, so that files often hold one id with different payloads.
std::string random_file(Random& random) {
  const Directory directory;
  Store store(directory.path(), UINT64_MAX);
  for (std::uint64_t left = random() % 15; left > 0; --left) {
    put(store, sample_entry(random() % 20, random));
  }
  return saved(store);
}

}  // namespace

TEST_CASE("load(save(x)) is x") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Directory directory;
    Store first(directory / "first", UINT64_MAX);
    Store second(directory / "second", UINT64_MAX);
    std::vector<Entry> entries;
    for (std::uint64_t identity = 0; identity < seed; ++identity) {
      put(first, entries.emplace_back(sample_entry(identity, random)));
    }
    const std::string file = saved(first);
    CHECK(jkt::load(*archive_of(file), second, {}).added == seed);
    const std::vector<Entry> loaded = all_entries(second);
    CHECK(std::is_permutation(loaded.begin(), loaded.end(), entries.begin(), entries.end()));
    CHECK((saved(second) == file));
  }
}

TEST_CASE("merge is commutative, associative and idempotent, and load is a merge") {
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const std::string a = random_file(random);
    const std::string b = random_file(random);
    const std::string c = random_file(random);
    CHECK((merged(a, b) == merged(b, a)));
    CHECK((merged(merged(a, b), c) == merged(a, merged(b, c))));
    CHECK((merged(a, a) == a));

    const Directory directory;
    Store store(directory.path(), UINT64_MAX);
    jkt::load(*archive_of(b), store, {});
    jkt::load(*archive_of(a), store, {});
    CHECK((saved(store) == merged(a, b)));
  }
}

TEST_CASE("taking blocks over from the former file changes no byte of a merge") {
  for (std::uint64_t seed = 0; seed < 2 * seeds; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Directory directory;
    Store many(directory / "many", UINT64_MAX);
    Store few(directory / "few", UINT64_MAX);
    for (std::uint64_t identity = 0; identity < 30; ++identity)
      put(many, sample_entry(identity, random));
    for (std::uint64_t left = seed % 3; left > 0; --left)
      put(few, sample_entry(random() % 40, random));
    const auto former = archive_of(saved(many));
    CHECK((written({{&few, {}}, {former.get(), {}, {}, true}}) == merged(saved(few), saved(many))));
  }
}

TEST_CASE("an entry too large to hold in memory takes the same way") {
  Random random(5);
  const Directory directory;
  Store store(directory / "store", UINT64_MAX);
  Entry entry = sample_entry(0, random);
  entry.outputs = {{"cubin", "", std::string(5 << 20, 'x') + random_bytes(random, 100)}};
  put(store, entry);
  const File file = File::in_memory("out.jkt");
  jkt::write_union({{&store, {}}}, file, {}, 1 << 20);
  CHECK((all_entries(*archive_of(file.contents())) == std::vector{entry}));
}

TEST_CASE("a file read in place finds every variant of a request") {
  Random random(6);
  const Directory directory;
  Store store(directory.path(), UINT64_MAX);
  for (std::uint64_t identity = 0; identity < 30; ++identity) {
    put(store, sample_entry(identity, random));
  }
  const auto archive = archive_of(saved(store));
  CHECK(archive->find(sample_entry(12, random).request.key()).size() == 3);
  CHECK(archive->find(sample_entry(99, random).request.key()).empty());
}

TEST_CASE("every flipped bit and every truncation of a file is refused") {
  Random random(7);
  const Directory directory;
  Store store(directory.path(), UINT64_MAX);
  for (std::uint64_t identity = 0; identity < 3; ++identity) {
    put(store, sample_entry(identity, random, 40));
  }
  const std::string sound = saved(store);
  REQUIRE(jkt::verify(*archive_of(sound), {}).entries == 3);
  for (std::size_t bit = 0; bit < sound.size() * 8; ++bit) {
    std::string damaged = sound;
    damaged[bit / 8] = static_cast<char>(damaged[bit / 8] ^ (1 << (bit % 8)));
    CHECK_THROWS_AS(jkt::verify(*archive_of(damaged), {}), Error);
  }
  for (std::size_t size = 0; size < sound.size(); ++size) {
    CHECK_THROWS_AS(archive_of(sound.substr(0, size)), Error);
  }
  CHECK_THROWS_AS(archive_of(sound + sound), Error);
}

}  // namespace gcache::test

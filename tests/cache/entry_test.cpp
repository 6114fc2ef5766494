#include <doctest/doctest.h>

#include "cache/explain.hpp"
#include "support/samples.hpp"

namespace gcache::test {

TEST_CASE("an entry comes back from its encoding") {
  Random random(1);
  for (std::uint64_t identity = 0; identity < 100; ++identity) {
    const Entry entry = sample_entry(identity, random);
    CHECK((reader_of(entry).read_all() == entry));
  }
}

TEST_CASE("the id depends on request and inputs alone") {
  Random random(2);
  const Entry entry = sample_entry(0, random);
  const EntryId id = reader_of(entry).summary().id;
  for (int i = 0; i < 20; ++i) CHECK((reader_of(sample_entry(0, random)).summary().id == id));

  const EntryId variant = reader_of(sample_entry(1, random)).summary().id;
  CHECK((variant != id));
  CHECK(has_key(variant, entry.request.key()));
}

TEST_CASE("moving text between the fields of a request changes its key") {
  Request joined;
  joined.arguments = {{"option", "-Da-Db", {}}};
  Request apart;
  apart.arguments = {{"option", "-Da", {}}, {"option", "-Db", {}}};
  Request as_path;
  as_path.arguments = {{"option", "-Da", {"", "-Db"}}};
  CHECK((joined.key() != apart.key()));
  CHECK((joined.key() != as_path.key()));
}

TEST_CASE("every truncation of an entry is damage") {
  Random random(3);
  const std::string bytes = encode_entry(sample_entry(2, random, 50)).take();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    CHECK_THROWS_AS(gcache::reader_of(bytes.substr(0, size)).read_all(), Corruption);
  }
}

TEST_CASE("a difference in the order of options is named") {
  Request before;
  before.arguments = {{"option", "-Ia", {}}, {"option", "-Ib", {}}};
  Request now = before;
  std::swap(now.arguments[0], now.arguments[1]);
  CHECK((differences(before, now) == std::vector<std::string>{"the order of the options changed"}));
}

}  // namespace gcache::test

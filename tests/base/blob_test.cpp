#include "base/blob.hpp"

#include <doctest/doctest.h>

#include "support/samples.hpp"

namespace gcache::test {
namespace {

// The same bytes in each way that a Blob can have them.
std::vector<Blob> blobs_of(const std::string& bytes) {
  Spool spool;
  spool.append(bytes.substr(0, 100));
  spool.append(bytes.substr(100));
  const Blob held(bytes);
  return {held, spool.finish(), Blob::of_stream([held] { return held.open(); }, bytes.size()),
          Blob::joined({held.part(0, 7), "", held.part(7, 300'000), held.part(300'007)})};
}

}  // namespace

TEST_CASE("any part of a blob reads as that part of its bytes, in any order") {
  Random random(1);
  const std::string bytes = random_bytes(random, 5 << 20);
  for (const Blob& blob : blobs_of(bytes)) {
    CHECK((blob == Blob(bytes)));
    CHECK((blob != Blob(bytes.substr(1) + "x")));
    for (int round = 0; round < 30; ++round) {
      const std::size_t offset = random() % bytes.size();
      const std::size_t size = random() % 600'000;
      CHECK((blob.part(offset, size).take() == bytes.substr(offset, size)));
    }
  }
}

TEST_CASE("a text is found in a blob wherever its windows end") {
  Random random(2);
  const std::string bytes = random_bytes(random, 5 << 20);
  for (const Blob& blob : blobs_of(bytes)) {
    for (std::size_t start = (256 << 10) - 21; start <= 256 << 10; ++start)
      CHECK(blob.contains(bytes.substr(start, 20)));
    CHECK(blob.contains(bytes.substr(bytes.size() - 20)));
    CHECK(!blob.contains("not by chance in there"));
  }
}

TEST_CASE("a large file that changes is not read as if it had not") {
  const Directory directory;
  write_text(directory / "f", std::string(2 << 20, 'a'));
  const Blob blob = Blob::of_file(directory / "f");
  write_text(directory / "f", std::string(3 << 20, 'b'));
  CHECK_THROWS_AS(blob.text(), Error);
}

}  // namespace gcache::test

#include <doctest/doctest.h>
#include <unistd.h>

#include <atomic>
#include <optional>

#include "base/atomic_file.hpp"
#include "base/lease.hpp"
#include "base/parallel.hpp"
#include "support/samples.hpp"

namespace gcache::test {

TEST_CASE("an atomic file that is not committed changes nothing") {
  const Directory directory;
  write_text(directory / "f", "old");
  AtomicFile(directory / "f").file().write("new");
  CHECK(read_text(directory / "f") == "old");
  CHECK(!stamp_of(directory / ".f.gcache-draft"));
}

TEST_CASE("replacing follows a link, keeps permissions and clears a dead writer's draft") {
  const Directory directory;
  write_text(directory / "target", "old");
  write_text(directory / ".target.gcache-draft", "-0123456789abcdef");
  write_text(directory / ".target.gcache-draft-0123456789abcdef", "half a fi");
  REQUIRE(chmod((directory / "target").c_str(), 0600) == 0);
  REQUIRE(symlink("target", (directory / "link").c_str()) == 0);
  AtomicFile output(directory / "link");
  output.file().write("new");
  output.commit();
  CHECK(read_text(directory / "target") == "new");
  CHECK((stamp_of(directory / "target").value_or(Stamp()).mode & 0777) == 0600);
  CHECK(!stamp_of(directory / ".target.gcache-draft"));
  CHECK(!stamp_of(directory / ".target.gcache-draft-0123456789abcdef"));
}

TEST_CASE("writers of one file take turns") {
  const Directory directory;
  write_text(directory / "f", "");
  parallel_for(200, 8, [&](std::size_t) {
    AtomicFile output(directory / "f");
    output.file().write(read_text(directory / "f") + "x");
    output.commit();
  });
  CHECK(read_text(directory / "f").size() == 200);
}

TEST_CASE("a lease has one holder at a time, for each topic") {
  const Directory directory;
  std::optional<Lease> first(std::in_place, directory / "locks", 7);
  const Lease second(directory / "locks", 7);
  CHECK(first->held());
  CHECK(second.busy());
  CHECK(Lease(directory / "locks", 8).held());
  first.reset();
  second.wait();
  CHECK(Lease(directory / "locks", 7).held());
}

TEST_CASE("parallel_for passes an exception on") {
  const auto work = [](std::size_t index) {
    if (index == 5) throw Error("five");
  };
  CHECK_THROWS_WITH(parallel_for(100, 4, work), "five");
}

}  // namespace gcache::test

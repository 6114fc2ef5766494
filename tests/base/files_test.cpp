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
  const Folder folder;
  write_text(folder / "f", "old");
  AtomicFile(folder / "f").file().write("new");
  CHECK(read_text(folder / "f") == "old");
  CHECK(!stamp_of(folder / ".f.gcache-draft"));
}

TEST_CASE("replacing follows a link, keeps permissions and clears a dead writer's draft") {
  const Folder folder;
  write_text(folder / "target", "old");
  write_text(folder / ".target.gcache-draft", "half a fi");
  REQUIRE(chmod((folder / "target").c_str(), 0600) == 0);
  REQUIRE(symlink("target", (folder / "link").c_str()) == 0);
  replace_file(folder / "link", "new");
  CHECK(read_text(folder / "target") == "new");
  CHECK((stamp_of(folder / "target").value_or(Stamp()).mode & 0777) == 0600);
  CHECK(!stamp_of(folder / ".target.gcache-draft"));
}

TEST_CASE("writers of one file take turns") {
  const Folder folder;
  write_text(folder / "f", "");
  parallel_for(200, 8, [&](std::size_t) {
    AtomicFile output(folder / "f");
    output.file().write(read_text(folder / "f") + "x");
    output.commit();
  });
  CHECK(read_text(folder / "f").size() == 200);
}

TEST_CASE("a lease has one holder at a time, for each topic") {
  const Folder folder;
  std::optional<Lease> first(std::in_place, folder / "locks", 7);
  const Lease second(folder / "locks", 7);
  CHECK(first->held());
  CHECK(second.busy());
  CHECK(Lease(folder / "locks", 8).held());
  first.reset();
  second.wait();
  CHECK(Lease(folder / "locks", 7).held());
}

TEST_CASE("parallel_for passes an exception on") {
  const auto work = [](std::size_t index) {
    if (index == 5) throw Error("five");
  };
  CHECK_THROWS_WITH(parallel_for(100, 4, work), "five");
}

}  // namespace gcache::test

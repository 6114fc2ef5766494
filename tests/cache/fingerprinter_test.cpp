#include "cache/fingerprinter.hpp"

#include <doctest/doctest.h>
#include <unistd.h>

#include <chrono>
#include <functional>
#include <thread>

#include "base/process.hpp"
#include "support/samples.hpp"

namespace gcache::test {
namespace {

// Whether `change` is noticed in an input of this kind at `path`.
bool notices(DependencyKind kind, const std::string& path, const std::function<void()>& change) {
  const Directory directory;
  InodeCache inodes(directory.path());
  const Prefixes prefixes;
  Dependency dependency{kind, {"", path}, {}};
  dependency.fingerprint = Fingerprinter(prefixes, inodes).fingerprint_of(dependency).value_or("?");
  CHECK(!Fingerprinter(prefixes, inodes).change_in(dependency));
  change();
  return Fingerprinter(prefixes, inodes).change_in(dependency).has_value();
}

}  // namespace

TEST_CASE("links, real paths and listings are measured") {
  const Directory directory;
  const std::string link = directory / "link";
  write_text(directory / "a", "same");
  write_text(directory / "b", "same");
  const auto point_at = [&](const char* target) {
    remove_file(link);
    REQUIRE(symlink(target, link.c_str()) == 0);
  };
  point_at("a");
  CHECK(notices(DependencyKind::link, link, [&] { point_at("b"); }));
  CHECK(notices(DependencyKind::real_path, link, [&] { point_at("a"); }));
  CHECK(!notices(DependencyKind::file, link, [&] { point_at("b"); }));
  CHECK(
      notices(DependencyKind::listing, directory.path(), [&] { write_text(directory / "c", ""); }));
  CHECK(!notices(DependencyKind::listing, directory.path(),
                 [&] { write_text(directory / "c", "more"); }));
}

TEST_CASE("an input of an unknown kind never stands, and a pipe is never opened") {
  const Directory directory;
  REQUIRE(mkfifo((directory / "pipe").c_str(), 0600) == 0);
  InodeCache inodes(directory.path());
  const Prefixes prefixes;
  CHECK(
      Fingerprinter(prefixes, inodes).change_in({static_cast<DependencyKind>(200), {"", "x"}, ""}));
  CHECK(Fingerprinter(prefixes, inodes)
            .change_in({DependencyKind::file, {"", directory / "pipe"}, ""}));
}

TEST_CASE("the memo keeps settled files, and no damage makes it lie") {
  const Directory directory;
  const std::string file = directory / "header";
  const std::string table = directory / ("memo/" + boot_id().value_or("") + ".3.digests");
  write_text(file, "text");
  if (!FileSystemOf(File::open(file, O_RDONLY)).is_local()) {
    MESSAGE("SKIPPED: the memo keeps no file of the temporary folder's file system");
    return;
  }
  Stamp stamp = stamp_of(file).value_or(Stamp());
  const auto digest_through = [&](const std::string& path) {
    InodeCache inodes(directory / "memo");
    const auto digest = inodes.digest(path, stamp);
    inodes.save();
    return digest;
  };

  CHECK((digest_through(file) == sha256("text")));
  CHECK_MESSAGE(!stamp_of(table), "a file that has just changed is not remembered");
  std::this_thread::sleep_for(std::chrono::milliseconds(2100));
  CHECK((digest_through(file) == sha256("text")));
  CHECK_MESSAGE((digest_through("/nowhere") == sha256("text")), "the file is not opened again");

  const std::string sound = read_text(table);
  for (std::size_t i = 0; i < sound.size(); ++i) {
    std::string damaged = sound;
    damaged[i] ^= 1;
    write_text(table, damaged);
    CHECK((digest_through(file) == sha256("text")));
  }
}

}  // namespace gcache::test

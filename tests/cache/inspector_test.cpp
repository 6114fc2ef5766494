#include "cache/inspector.hpp"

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
bool notices(InputKind kind, const std::string& path, const std::function<void()>& change) {
  const Folder folder;
  DigestMemo memo(folder.path());
  const Roots roots;
  Input input{kind, {"", path}, {}};
  input.state = Inspector(roots, memo).measure(input).value_or("?");
  CHECK(!Inspector(roots, memo).change_in(input));
  change();
  return Inspector(roots, memo).change_in(input).has_value();
}

}  // namespace

TEST_CASE("links, real paths and listings are measured") {
  const Folder folder;
  const std::string link = folder / "link";
  write_text(folder / "a", "same");
  write_text(folder / "b", "same");
  const auto point_at = [&](const char* target) {
    remove_file(link);
    REQUIRE(symlink(target, link.c_str()) == 0);
  };
  point_at("a");
  CHECK(notices(InputKind::link, link, [&] { point_at("b"); }));
  CHECK(notices(InputKind::real_path, link, [&] { point_at("a"); }));
  CHECK(!notices(InputKind::file, link, [&] { point_at("b"); }));
  CHECK(notices(InputKind::listing, folder.path(), [&] { write_text(folder / "c", ""); }));
  CHECK(!notices(InputKind::listing, folder.path(), [&] { write_text(folder / "c", "more"); }));
}

TEST_CASE("an input of an unknown kind never stands, and a pipe is never opened") {
  const Folder folder;
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  DigestMemo memo(folder.path());
  const Roots roots;
  CHECK(Inspector(roots, memo).change_in({static_cast<InputKind>(200), {"", "x"}, ""}));
  CHECK(Inspector(roots, memo).change_in({InputKind::file, {"", folder / "pipe"}, ""}));
}

TEST_CASE("the memo keeps settled files, and no damage makes it lie") {
  const Folder folder;
  const std::string file = folder / "header";
  const std::string table = folder / ("memo/" + boot_id().value_or("") + ".digests");
  write_text(file, "text");
  const Stamp stamp = stamp_of(file).value_or(Stamp());
  const auto digest_through = [&](const std::string& path) {
    DigestMemo memo(folder / "memo");
    const auto digest = memo.digest(path, stamp);
    memo.save();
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

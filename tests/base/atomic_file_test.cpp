#include "base/atomic_file.hpp"

#include <doctest/doctest.h>

#include <future>

#include "support/samples.hpp"

namespace gcache::test {

TEST_CASE("two writers of the same large file both succeed") {
  const Directory directory;
  const std::string path = directory.path() + "/out";
  const std::string bytes(2 << 20, 'x');
  const auto write = [&] {
    for (int i = 0; i < 100; ++i) replace_file(path, Blob(bytes));
  };
  auto other = std::async(std::launch::async, write);
  CHECK_NOTHROW(write());
  CHECK_NOTHROW(other.get());
  CHECK(read_file(path, bytes.size()) == bytes);
}

TEST_CASE("a brief write has no draft for a killed process to leave") {
  const Directory directory;
  if (!File::try_open(directory.path(), O_RDWR | O_TMPFILE)) return;
  std::vector<std::string> names;
  for (const char* text : {"new", "replaced"}) {
    AtomicFile output(directory / "out", AtomicFile::WithoutLock());
    output.file().write(text);
    for_each_name(directory.path(), [&](std::string_view name) { names.emplace_back(name); });
    output.commit();
    CHECK(read_text(directory / "out") == text);
  }
  CHECK((names == std::vector<std::string>{"out"}));
}

}  // namespace gcache::test

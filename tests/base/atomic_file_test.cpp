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

}  // namespace gcache::test

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>

#include "device/driver.hpp"
#include "support/allocators.hpp"

int main(int count, char** words) {
  if (const auto cause = gcache::test::on_gpu() ? gcache::why_no_gpu() : std::nullopt) {
    std::printf("SKIPPED, as there is no GPU: %s\n", cause->c_str());
    return 0;
  }
  return doctest::Context(count, words).run();
}

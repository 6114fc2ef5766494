#include <doctest/doctest.h>

#include "base/codec.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace gcache::test {

TEST_CASE("sha256 gives the digest of FIPS 180's example") {
  CHECK(to_hex(view(sha256("abc"))) ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE("numbers survive encoding at every width") {
  for (int bits = 0; bits < 64; ++bits) {
    const std::uint64_t power = std::uint64_t{1} << bits;
    const std::string bytes = Encoder().number(power).number(power - 1 + power).take();
    Decoder in(bytes);
    CHECK(in.number() == power);
    CHECK(in.number() == power - 1 + power);
    CHECK(in.rest().empty());
  }
}

TEST_CASE("the decoder believes no size that the bytes cannot back") {
  const std::string huge = Encoder().number(UINT64_MAX).take();
  CHECK_THROWS_AS(Decoder(huge).text(), Corruption);
  CHECK_THROWS_AS(Decoder(huge).texts(), Corruption);
  CHECK_THROWS_AS(Decoder(std::string(11, '\xff')).number(), Corruption);
}

TEST_CASE("sizes are read in the spellings that people use") {
  CHECK(parse_size("4096", "") == 4096);
  CHECK(parse_size("10G", "") == std::uint64_t{10} << 30);
  CHECK(parse_size("1.5 MiB\r", "") == 1536 * 1024);
  CHECK(parse_size("2kb", "") == 2048);
  for (const char* bad : {"", "G", "-1G", "1.2.3", "10X", "1e9", "99999999999T", "1,5G"}) {
    CHECK_THROWS_AS(parse_size(bad, ""), Error);
  }
}

TEST_CASE("an age needs its unit") {
  CHECK(parse_age("30d", "").count() == 30 * 86400);
  CHECK(parse_age("1.5h", "").count() == 5400);
  CHECK_THROWS_AS(parse_age("30", ""), Error);
}

TEST_CASE("control characters are spelled out and accents are not") {
  CHECK(printable("é\033[2J\n") == "é\\x1b[2J\\x0a");
}

}  // namespace gcache::test

#include <doctest/doctest.h>

#include <cstring>

#include "bench/tune/search.hpp"
#include "bench/tune/setup.hpp"

namespace gcache::test {
namespace {

template <class Element>
std::vector<Element> elements_of(const std::string& text) {
  const bench::Value value = bench::Value::parse(text);
  const std::string bytes = value.contents(1, 0, value.count);
  std::vector<Element> elements(value.count);
  REQUIRE(bytes.size() == elements.size() * sizeof(Element));
  std::memcpy(elements.data(), bytes.data(), bytes.size());
  return elements;
}

// All loads, and three lines of them.
bench::Candidate best_by(
    const std::function<std::optional<double>(const bench::Candidate&)>& time) {
  const std::vector<bench::Site> sites{
      {}, {false, "k.cu", 1}, {false, "k.cu", 2}, {false, "k.cu", 3}};
  return bench::search(sites, [&](const std::vector<bench::Candidate>& candidates) {
    std::vector<std::optional<bench::Score>> scores;
    for (const bench::Candidate& candidate : candidates) {
      const auto own = time(candidate);
      const std::size_t changed = candidate.modes.contains(0) ? 3 : candidate.modes.size();
      scores.push_back(own ? std::optional(bench::Score{*own, changed}) : std::nullopt);
    }
    return scores;
  });
}

unsigned mode_of_line(const bench::Candidate& candidate, std::size_t line) {
  for (const std::size_t site : {line, std::size_t{0}}) {
    if (candidate.modes.contains(site)) return candidate.modes.at(site);
  }
  return 0;
}

}  // namespace

TEST_CASE("values have the bytes that their words say") {
  CHECK(elements_of<std::int32_t>("int=-5") == std::vector{-5});
  CHECK(elements_of<std::uint64_t>("u64=18446744073709551615") == std::vector{UINT64_MAX});
  CHECK(elements_of<std::uint32_t>("u32=1.5M") == std::vector{3U << 19});
  CHECK(elements_of<std::int32_t>("i32:3:step=-16") == std::vector{0, -16, -32});
  CHECK(elements_of<double>("f64:2:0.1") == std::vector{0.1, 0.1});
  for (const auto& [text, bits] : {std::pair{"f16=1", 0x3c00},
                                   {"f16=-2.5", 0xc100},
                                   {"f16=65504", 0x7bff},
                                   {"f16=1e6", 0x7c00},
                                   {"f16=0.1", 0x2e66},
                                   {"f16=6e-8", 0x0001},
                                   {"bf16=1", 0x3f80},
                                   {"bf16=3.14159", 0x4049}}) {
    CHECK(elements_of<std::uint16_t>(text).front() == bits);
  }
  CHECK(bench::layout_of(bench::parse_fields("{u8=1,f32:4, i16=2}")) ==
        std::vector<std::size_t>{0, 8, 16, 24});
}

TEST_CASE("random indices fill their range, and stay inside it") {
  const std::vector<std::int16_t> indices = elements_of<std::int16_t>("i16:1K:-3..4");
  CHECK(std::set<int>(indices.begin(), indices.end()) == std::set{-3, -2, -1, 0, 1, 2, 3});
  const bench::Value value = bench::Value::parse("f32:100:random");
  CHECK(value.contents(1, 0, 100) == value.contents(1, 0, 30) + value.contents(1, 30, 70));
  CHECK(value.contents(1, 0, 100) != value.contents(2, 0, 100));
}

TEST_CASE("the search finds changes that only count together, and advises no other") {
  CHECK(best_by([](const bench::Candidate&) { return 1.0; }) == bench::Candidate());
  const auto one_line = [](const bench::Candidate& it) {
    return mode_of_line(it, 2) == 3 ? 0.9 : 1.0;
  };
  CHECK(best_by(one_line) == bench::Candidate{{{2, 3}}});
  const auto two_small_gains = [](const bench::Candidate& it) {
    return 1.0 - (mode_of_line(it, 1) == 3 ? 0.008 : 0) - (mode_of_line(it, 3) == 2 ? 0.008 : 0);
  };
  CHECK(best_by(two_small_gains) == bench::Candidate{{{1, 3}, {3, 2}}});
  const auto one_after_another = [&](const bench::Candidate& it) {
    return one_line(it) < 1 && mode_of_line(it, 1) == 5 ? (it.carveout == 25 ? 0.7 : 0.8)
                                                        : one_line(it);
  };
  CHECK(best_by(one_after_another) == bench::Candidate{{{1, 5}, {2, 3}}, 25});
  const auto fast_but_wrong = [&](const bench::Candidate& it) {
    return one_line(it) < 1 ? std::nullopt : std::optional(1.0);
  };
  CHECK(best_by(fast_but_wrong) == bench::Candidate());
}

}  // namespace gcache::test

#include <doctest/doctest.h>

#include <random>

#include "base/atomic_file.hpp"
#include "base/temporary_directory.hpp"
#include "bench/program/confirm.hpp"
#include "bench/program/profile.hpp"
#include "bench/program/program_code.hpp"

namespace gcache::test {
namespace {

using bench::RuleSet;

constexpr capture::Dimensions one_block{1, 1, 1, 32, 1, 1};
constexpr capture::Dimensions many_blocks{90, 2, 1, 32, 1, 1};

// Encodes launches as the recorder would, one after the other on the GPU.
struct Launches {
  capture::TraceEncoder encoder;
  std::uint64_t now = 1;
  std::uint32_t calls = 0;

  Launches& add(const char* symbol, std::uint64_t duration, capture::Dimensions dimensions,
                bool is_in_graph = false) {
    encoder.add(symbol, {0, ++calls, 0, is_in_graph, now, duration, dimensions});
    now += duration;
    return *this;
  }
};

bench::Profile profile_from(const std::vector<std::string>& traces) {
  const TemporaryDirectory directory;
  for (const std::string& trace : traces)
    replace_file(capture::trace_path(directory.path()), trace);
  return bench::profile_of(capture::read_traces(directory.path()));
}

TEST_CASE("a typical launch is an early one of those that take most of the time") {
  Launches launches;
  for (const std::uint64_t duration : {5000U, 10U, 20U, 4100U, 10U, 4000U, 4050U})
    launches.add("tiny", 1, one_block).add("k", 300, one_block).add("k", duration, many_blocks);
  launches.add("replayed", 700, one_block, true).encoder.complete();
  const bench::Profile profile = profile_from({launches.encoder.take()});
  REQUIRE(profile.kernels.size() == 3);
  CHECK(profile.is_complete);
  CHECK(profile.kernels[0].symbol == "k");
  CHECK(profile.kernels[0].launches == 14);
  const bench::TypicalLaunch typical = profile.kernels[0].typical.value_or(bench::TypicalLaunch());
  CHECK(typical.dimensions == many_blocks);
  CHECK(typical.skipped == 3);
  CHECK(typical.nanoseconds == 4100);
  CHECK(profile.kernels[1].symbol == "replayed");
  CHECK(!profile.kernels[1].typical);
}

TEST_CASE("kernels that overlap count once, and processes add up") {
  Launches first;
  first.add("a", 1000, one_block).now -= 600;
  first.add("b", 1000, one_block).encoder.complete();
  Launches killed;
  const std::string cut = killed.add("a", 500, one_block).add("b", 9, one_block).encoder.take();
  const bench::Profile profile =
      profile_from({first.encoder.take(), cut.substr(0, cut.size() - 2)});
  CHECK(1e9 * profile.seconds == doctest::Approx(1900));
  CHECK(1e9 * profile.seconds_of("a") == doctest::Approx(1500));
  CHECK(profile.kernels[0].share == doctest::Approx(0.6));
  CHECK(!profile.is_complete);
}

// Each candidate's rules change the program's time by its share in `effects`, and make its own
// kernel faster.
struct ModelProgram {
  std::vector<double> effects;
  double noise = 0.001;
  std::mt19937 chance{1};  // NOLINT(cert-msc*): a test has to repeat

  bench::ProgramSample operator()(const RuleSet& rules) {
    bench::ProgramSample sample{true, "", std::normal_distribution(1.0, noise)(chance), {}};
    for (std::size_t i = 0; i < effects.size(); ++i) {
      sample.seconds += rules.contains(i) ? effects[i] : 0;
      sample.kernel_seconds.push_back(rules.contains(i) ? 0.09 : 0.1);
    }
    sample.output = "took " + std::to_string(sample.seconds) + "\nchecksum 1\n";
    return sample;
  }
};

RuleSet kept_in(const bench::Confirmation& result) {
  RuleSet kept;
  for (std::size_t i = 0; i < result.candidates.size(); ++i) {
    if (result.candidates[i].problem.empty()) kept.insert(i);
  }
  return kept;
}

TEST_CASE("only rules that make the whole program faster are kept") {
  const bench::Confirmation result = bench::confirm(4, {}, ModelProgram{{-0.05, 0.03, 0, -0.02}});
  CHECK(kept_in(result) == RuleSet{0, 3});
  CHECK(result.candidates[1].problem == "the program gets slower");
  CHECK(result.candidates[1].kernel_change > 0.1);
  CHECK(result.candidates[1].program_change < -0.02);
  CHECK(result.after.value_or(result.before).median == doctest::Approx(0.93).epsilon(0.003));
}

TEST_CASE("noise is hardly ever taken for a gain") {
  for (const double noise : {0.0, 0.002, 0.05}) {
    ModelProgram program{{0}, noise + 1e-12};
    int winners = 0;
    for (int i = 0; i < 1000; ++i)
      winners += bench::confirm(1, {}, std::ref(program)).after ? 1 : 0;
    CHECK(winners <= 10);
  }
}

TEST_CASE("rules that break the program are dropped, and the others stay") {
  for (const bool fails : {false, true}) {
    ModelProgram program{{-0.05, -0.05, -0.05}};
    const auto run = [&](const RuleSet& rules) {
      bench::ProgramSample sample = program(rules);
      if (rules.contains(1) && fails) sample.succeeded = false;
      if (rules.contains(1) && !fails) sample.output.at(sample.output.size() - 2) = '2';
      return sample;
    };
    CHECK(kept_in(bench::confirm(3, {}, run)) == RuleSet{0, 2});
    CHECK(kept_in(bench::confirm(3, {7, false}, run)).size() == (fails ? 2 : 3));
  }
}

TEST_CASE("a gain that is not the kernel's is no reason to keep its rules") {
  ModelProgram program{{-0.05}};
  const auto run = [&](const RuleSet& rules) {
    bench::ProgramSample sample = program(rules);
    sample.kernel_seconds = {0.1};
    return sample;
  };
  CHECK(!bench::confirm(1, {}, run).after);
}

std::string module_with(const std::string& parameters, const std::string& body) {
  return ".version 8.0\n.target sm_90\n.global .u32 v;\n.visible .entry k(" + parameters + ") {\n" +
         "ld.param.u64 %a, [p];\n" + body + "\nret;\n}\n";
}

TEST_CASE("a capture gets the PTX of its own cubin, or else one of its signature") {
  const std::string store = "st.global.u32 [%a], 1;";
  const std::vector<capture::LoggedPtx> modules{
      {"ptxas", module_with(".param .u64 p, .param .u32 n", store), {}, "first"},
      {"ptxas", module_with(".param .u64 p", store), {}, "second"},
      {"ptxas", module_with(".param .u64 p", store + store), {"-O1"}, "third"}};
  const bench::ProgramCode code(modules);
  CHECK(code.origin_of("k") == "ptxas");
  CHECK(code.origin_of("other").empty());
  CHECK(code.obstacle_for("k").empty());
  CHECK(code.variables_for("k") == std::vector<std::string>{"v"});
  capture::Capture capture;
  capture.symbol = "k";
  capture.arguments = {std::string(8, '\0')};
  code.complete(capture);
  CHECK(capture.ptx == modules[1].text);
  capture.cubin = "third";
  code.complete(capture);
  CHECK(capture.ptx == modules[2].text);
  CHECK(capture.ptxas_options == modules[2].options);
  capture.arguments = {};
  CHECK_THROWS_AS(code.complete(capture), Error);
}

TEST_CASE("only options that shape the code travel with it") {
  CHECK(capture::code_options_in({"-lineinfo", "--fmad", "false", "-o", "/x", "-O3", "k.ptx",
                                  "--options-file=/x", "-maxrregcount=40", "-dlcm=cg -o /x"}) ==
        std::vector<std::string>{"--fmad=false", "-O3", "-maxrregcount=40"});
}

}  // namespace
}  // namespace gcache::test

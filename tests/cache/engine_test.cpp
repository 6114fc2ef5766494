// The engine, with a compiler and storages that fail on demand.
#include "cache/engine.hpp"

#include <doctest/doctest.h>

#include <thread>

#include "cache/fingerprinter.hpp"
#include "support/samples.hpp"

namespace gcache::test {
namespace {

// Its output is the text of one header.
class CopyingCompiler : public Compilation {
 public:
  explicit CopyingCompiler(const std::string& directory) {
    header_ = prefixes_.add("source", directory);
    header_.path += "/a.h";
  }

  [[nodiscard]] const std::string& source_name() const override { return request_.label.name; }
  [[nodiscard]] const Prefixes& prefixes() const override { return prefixes_; }
  const Request& request(InodeCache& /*inodes*/) override { return request_; }
  Result run() override {
    ++runs;
    if (on_run) on_run();
    return {succeeds, {{"text", "", read_text(prefixes_.resolve(header_))}}, {}, 1000};
  }
  std::vector<Dependency> dependencies(const Result& /*result*/, InodeCache& inodes) override {
    if (on_dependencies) on_dependencies();
    Dependency header{DependencyKind::file, header_, {}};
    header.fingerprint = Fingerprinter(prefixes_, inodes).fingerprint_of(header).value();
    return {header};
  }

  int runs = 0;
  bool succeeds = true;
  std::function<void()> on_run;
  std::function<void()> on_dependencies;

 private:
  Request request_{{"copy", "a.cu", "sm_90"}, sha256("copy"), {}, {}};
  Prefixes prefixes_;
  PrefixedPath header_;
};

// A remote in memory. Each operation whose name is in `failing` throws.
struct FaultyTier : Tier {
  struct Connection : TierConnection {
    explicit Connection(FaultyTier& owner) : tier(owner) {}
    [[nodiscard]] std::string name() const override { return "the faulty remote"; }
    std::shared_ptr<const std::vector<Summary>> list() override { throw Error("list failed"); }
    bool discard_corrupt(const EntryId& /*id*/) override { return false; }
    std::vector<EntryId> find(const Digest& /*key*/) override {
      tier.step("find");
      return tier.held.empty() ? std::vector<EntryId>() : std::vector{tier.id};
    }
    std::optional<EntryReader> open(const EntryId& /*id*/) override {
      tier.step("open");
      return reader_of(Blob(tier.held));
    }
    bool upload(const Entry& entry) override {
      tier.step("upload");
      tier.id = reader_of(entry).summary().id;
      tier.held = encode_entry(entry).take();
      return true;
    }
    FaultyTier& tier;
  };

  std::unique_ptr<TierConnection> connect() override {
    step("connect");
    return std::make_unique<Connection>(*this);
  }
  void step(const std::string& name) const {
    if (name == failing) throw Error(name + " failed");
  }

  std::string failing;
  EntryId id{};
  std::string held;
};

struct EngineFixture {
  EngineFixture() { write_text(directory / "a.h", "one"); }

  Response compile(Store& into) {
    const auto warn = [&](const std::string& text) { warnings.push_back(text); };
    Response response = Engine(into, {}, &tier, trust, warn).get(compiler);
    // Whatever went wrong with the cache, the caller gets what the compiler would give now.
    REQUIRE(response.result.outputs.size() == 1);
    CHECK(response.result.outputs[0].bytes.text() == read_text(directory / "a.h"));
    return response;
  }
  Event compile() { return compile(store).event; }

  Directory directory;
  Store store{directory / "store", 1 << 20};
  Store other_store{directory / "other", 1 << 20};
  Trust trust{"", ""};
  FaultyTier tier;
  CopyingCompiler compiler{directory.path()};
  std::vector<std::string> warnings;
};

class CountingStore : public Store {
 public:
  using Store::Store;
  std::optional<EntryReader> open(const EntryId& id) override {
    ++opened;
    return Store::open(id);
  }
  int opened = 0;
};

// Has a store with many versions of the header, all of one size.
struct VersionsFixture : EngineFixture {
  static constexpr int versions = 200;
  // Each of a miss's two lookups opens the latest dozen at most, and its explanation four.
  static constexpr int few = 30;

  VersionsFixture() {
    for (int version = 0; version < versions; ++version) compile_version(full, version);
  }

  // Returns the event, and leaves in `opened` how many entries of `full` were opened.
  Event compile_version(Store& into, int version, const std::vector<Storage*>& files = {}) {
    const std::string text = std::to_string(10'000 + version);
    write_text(directory / "a.h", text);
    full.opened = 0;
    const Response response = Engine(into, files, nullptr, trust, [](const std::string& warning) {
                                FAIL(warning);
                              }).get(compiler);
    CHECK(response.result.outputs.at(0).bytes.text() == text);
    return response.event;
  }

  CountingStore full{directory / "full", UINT64_MAX};
};

}  // namespace

TEST_CASE_FIXTURE(EngineFixture, "each version of a dependency has its own entry") {
  CHECK(compile().outcome == Outcome::miss);
  CHECK(compile().milliseconds_saved == 1000);
  write_text(directory / "a.h", "two");
  CHECK(compile().reason == directory / "a.h changed");
  write_text(directory / "a.h", "one");
  CHECK(compile().outcome == Outcome::hit);
  CHECK(compiler.runs == 2);
  CHECK(store.scan().size() == 2);
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(VersionsFixture, "a lookup opens few of many versions, and any of them hits") {
  for (int version = versions; version < versions + 20; ++version) {
    CHECK(compile_version(full, version).reason == directory / "a.h changed");
    CHECK(full.opened <= few);
  }
  for (int version = 0; version < versions; ++version) {
    CHECK(compile_version(full, version).outcome == Outcome::hit);
    CHECK(full.opened <= few);
  }
}

TEST_CASE_FIXTURE(VersionsFixture, "notes on versions that are lost or damaged are learned again") {
  const std::string path = full.notes_file(compiler.request(full.inodes()).key());
  std::string notes = read_text(path);
  SUBCASE("lost") { remove_file(path); }
  SUBCASE("cut short") { write_text(path, notes.substr(0, notes.size() / 2)); }
  SUBCASE("with a flipped bit in the oldest version's fingerprint") {
    notes.back() ^= 1;
    write_text(path, notes);
  }
  CHECK(compile_version(full, 0).outcome == Outcome::hit);
  CHECK(full.opened > few);
  CHECK(compile_version(full, versions).outcome == Outcome::miss);
  CHECK(full.opened <= few);
}

TEST_CASE_FIXTURE(VersionsFixture, "the versions in a storage that is only read are filtered too") {
  compile_version(store, versions, {&full});
  CHECK(full.opened >= versions);
  CHECK(compile_version(store, versions + 1, {&full}).outcome == Outcome::miss);
  CHECK(full.opened <= few);
  CHECK(compile_version(store, 7, {&full}).outcome == Outcome::hit);
  CHECK(full.opened <= few);
}

TEST_CASE_FIXTURE(EngineFixture, "a compile that fails or is uncacheable is stored nowhere") {
  std::string reason = uncached::failed;
  SUBCASE("it fails") { compiler.succeeds = false; }
  SUBCASE("it reads the clock") {
    reason = uncached::clock;
    compiler.on_dependencies = [] { throw Uncacheable(uncached::clock, "__TIME__"); };
  }
  const Event event = compile();
  CHECK(event.outcome == Outcome::uncached);
  CHECK(event.uncached_reason == reason);
  CHECK(store.scan().empty());
  CHECK(tier.held.empty());
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(EngineFixture, "a lack of memory after the compile costs only its entry") {
  compiler.on_dependencies = [] { throw std::bad_alloc(); };
  CHECK(compile().had_error);
  CHECK(store.scan().empty());
  CHECK((warnings == std::vector<std::string>{"gcache ran out of memory"}));
}

TEST_CASE_FIXTURE(EngineFixture, "an entry that is cut short anywhere is compiled again") {
  tier.failing = "upload";
  const std::string path = store.path_of(compile().id.value());
  const std::string whole = read_text(path);
  for (std::size_t size = 0; size < whole.size(); size += 7) {
    write_text(path, whole.substr(0, size));
    CHECK(compile().reason == "its entry was damaged");
    CHECK(compile().outcome == Outcome::hit);
  }
}

TEST_CASE_FIXTURE(EngineFixture, "a store that cannot be used does not fail the compile") {
  SUBCASE("it cannot be made") {
    Store under_a_file(directory / "a.h/store", 1 << 20);
    CHECK(compile(under_a_file).event.had_error);
    CHECK_FALSE(warnings.empty());
  }
  SUBCASE("it is too small") {
    Store tiny(directory / "tiny", 10);
    CHECK(compile(tiny).event.uncached_reason == uncached::too_large);
  }
  CHECK(compiler.runs == 1);
}

TEST_CASE_FIXTURE(EngineFixture, "a hit from the remote is copied into the store") {
  CHECK(compile(other_store).event.went_to_remote);
  CHECK(compile().came_from_remote);
  tier.failing = "connect";
  CHECK(compile().outcome == Outcome::hit);
  CHECK(compiler.runs == 1);
  CHECK(warnings.empty());
}

TEST_CASE_FIXTURE(EngineFixture, "each failure of the remote costs one warning and a compile") {
  compile(other_store);
  SUBCASE("connect") { tier.failing = "connect"; }
  SUBCASE("find") { tier.failing = "find"; }
  SUBCASE("open") { tier.failing = "open"; }
  SUBCASE("a short entry") { tier.held.pop_back(); }
  SUBCASE("upload") {
    tier.held.clear();
    tier.failing = "upload";
  }
  const Event event = compile();
  CHECK(event.outcome == Outcome::miss);
  CHECK(event.had_error);
  CHECK(warnings.size() == 1);
  CHECK(compile().outcome == Outcome::hit);
}

TEST_CASE_FIXTURE(EngineFixture, "an entry of another request is never served") {
  Random random(1);
  Entry foreign = sample_entry(1, random);
  foreign.manifest = encode_manifest({});
  tier.connect()->upload(foreign);
  CHECK(compile().outcome == Outcome::miss);
}

TEST_CASE_FIXTURE(EngineFixture, "a compile waits for an equal one that is in progress") {
  CopyingCompiler second(directory.path());
  Outcome outcome = Outcome::uncached;
  std::thread waiter;
  compiler.on_run = [&] {
    waiter = std::thread([&] {
      outcome =
          Engine(store, {}, nullptr, trust, [](const std::string&) {}).get(second).event.outcome;
    });
    // The result is the same if the other thread takes longer to get to its wait.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
  };
  compile();
  waiter.join();
  CHECK(outcome == Outcome::hit);
  CHECK(second.runs == 0);
}

}  // namespace gcache::test

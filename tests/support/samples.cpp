#include "support/samples.hpp"

#include <cstdlib>
#include <filesystem>

#include "cache/batch.hpp"
#include "jkt/transfer.hpp"

namespace gcache::test {

Directory::Directory() : path_(std::filesystem::temp_directory_path() / "gcache-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno("create", path_);
}

Directory::~Directory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string random_bytes(Random& random, std::size_t size) {
  std::string bytes(size, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

Entry sample_entry(std::uint64_t identity, Random& random, std::size_t max_output) {
  // Runs of three identities are variants of one request.
  Random request_random(identity / 3);
  Entry entry;
  Request& request = entry.request;
  request.label = {"nvrtc", "k" + std::to_string(request_random() % 5) + ".cu",
                   request_random() % 2 == 0 ? "sm_90" : "sm_80,sm_90"};
  request.compiler_digest = sha256("a compiler");
  request.arguments = {{"option", random_bytes(request_random, 8), {}},
                       {"option", "-I", {"toolkit", "/cccl"}}};
  request.sources = {Source::of("k.cu", random_bytes(request_random, request_random() % 200))};
  if (random() % 4 == 0) request.sources[0].text.reset();

  std::vector<Dependency> inputs;
  for (std::uint64_t i = 0; i <= identity % 3; ++i) {
    inputs.push_back({DependencyKind::file, {"toolkit", "/cub/" + std::to_string(i)}, "state"});
  }
  entry.manifest = encode_manifest(inputs);
  entry.compile_milliseconds = random() % 3;
  for (std::uint64_t left = random() % 3; left > 0; --left) {
    entry.outputs.push_back({"cubin", "", random_bytes(random, random() % max_output)});
  }
  if (random() % 4 == 0) entry.attachments = {{"signature", random_bytes(random, 64)}};
  return entry;
}

EntryId put(Store& store, const Entry& entry) {
  EntryReader reader = reader_of(entry);
  Batch batch(store);
  batch.add(reader);
  batch.commit();
  return reader.summary().id;
}

std::vector<Entry> all_entries(Storage& storage) {
  std::vector<Entry> entries;
  const auto listed = storage.list();
  for (const Summary& summary : *listed) {
    jkt::with_entry(storage, summary.id,
                    [&](EntryReader& entry) { entries.push_back(entry.read_all()); });
  }
  return entries;
}

void write_text(const std::string& path, const std::string& text) {
  File::open(path, O_WRONLY | O_CREAT | O_TRUNC).write(text);
}

std::string read_text(const std::string& path) { return read_file(path, UINT64_MAX); }

}  // namespace gcache::test

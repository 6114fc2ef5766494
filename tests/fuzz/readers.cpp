// A reader may refuse its input with an Error. Anything else that it does wrong is a finding.
#include <cstdlib>

#include "cache/entry_file.hpp"
#include "jkt/transfer.hpp"
#include "observe/observation.hpp"
#include "ptx/rewrite.hpp"
#include "targets.hpp"

namespace gcache::test {
namespace {

File file_of(std::string_view bytes) {
  File file = File::in_memory("input");
  file.write_at(0, bytes);
  return file;
}

EntryReader entry_of(std::string_view bytes) { return reader_of(std::string(bytes)); }

void read_archive(File file) { jkt::verify(*jkt::Archive::open_file(std::move(file)), {}); }

void read_entry(std::string_view bytes) {
  const Entry entry = entry_of(bytes).read_all();
  if (reader_of(encode_entry(entry)).read_all() != entry) std::abort();
  check_manifest(entry.manifest);
}

void read_sealed(Decoder& in) {
  const std::uint64_t block_size = 64 + static_cast<unsigned char>(in.raw(1)[0]) * 8U;
  Summary summary = entry_of(in.rest()).summary();
  summary.size = in.rest().size();
  File file = File::in_memory("input");
  jkt::Writer writer(file, block_size);
  writer.begin_entry(summary);
  writer.write(in.rest());
  writer.finish();
  read_archive(std::move(file));
}

void read_ptx(std::string_view text) {
  const char* end = text.data();
  for (const ptx::Token& token : ptx::tokenize(text)) {
    if (token.text.empty() || token.text.data() < end) std::abort();
    end = token.text.data() + token.text.size();
  }
  const ptx::Unit unit(text);
  if (end > text.data() + text.size() || ptx::rewrite(unit, {ModeRule()}).text != text)
    std::abort();
  // Every access then has an operator, or cannot have one.
  const std::vector<ModeRule> all{{LoadMode::cg, StoreMode::cs}};
  const std::string once = ptx::rewrite(unit, all).text;
  if (ptx::rewrite(ptx::Unit(once), all).text != once) std::abort();
  ptx::without_line_information(unit);
  ptx::rewrite(unit, {{.load = LoadMode::nc, .kernel = "k", .read_only = {0}}});
}

void read(Decoder in) {
  switch (static_cast<Target>(in.raw(1)[0])) {
    case Target::file:
      return read_archive(file_of(in.rest()));
    case Target::sealed:
      return read_sealed(in);
    case Target::index: {
      const auto entries = static_cast<unsigned char>(in.raw(1)[0]);
      jkt::decode_index(in.rest(), entries);
      return;
    }
    case Target::entry:
      return read_entry(in.rest());
    case Target::entry_file: {
      const auto id = in.array<sizeof(EntryId)>();
      read_entry_file(file_of(in.rest()), id).read_all();
      return;
    }
    case Target::ptx:
      return read_ptx(in.rest());
    case Target::observations:
      files_read(read_observations(in.rest()));
      return;
  }
}

}  // namespace
}  // namespace gcache::test

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) try {
  gcache::test::read(gcache::Decoder({data, size}));
  return 0;
} catch (const gcache::Error&) {
  return 0;
}

// fuzz_seeds FILE.jkt FOLDER: writes a sound input for each target, made from that file.
#include <filesystem>
#include <iostream>

#include "base/atomic_file.hpp"
#include "cache/entry_file.hpp"
#include "jkt/transfer.hpp"
#include "observe/hooks.hpp"
#include "targets.hpp"

int main(int count, char** words) try {
  using namespace gcache;
  using test::Target;
  if (count != 3) return 2;
  const std::string directory = words[2];
  std::filesystem::remove_all(directory);
  make_directories(directory);
  int seeds = 0;
  const auto seed = [&](Target target, const std::string& bytes) {
    replace_file(directory + "/" + std::to_string(++seeds), static_cast<char>(target) + bytes);
  };

  const File file = File::open(words[1], O_RDONLY);
  const jkt::Index index = jkt::read_tail(file);
  seed(Target::file, file.contents());
  seed(Target::index, static_cast<char>(index.entries.size()) + jkt::encode_index(index));
  const auto archive = jkt::Archive::open_path(words[1]);
  for (const Summary& listed : index.entries) {
    jkt::with_entry(*archive, listed.id, [&](EntryReader& reader) {
      Entry entry = reader.read_all();
      for (Output& output : entry.outputs) output.bytes = output.bytes.part(0, 20);
      const std::string encoded = encode_entry(entry).take();
      seed(Target::entry, encoded);
      seed(Target::sealed, "\x40" + encoded);
      EntryReader again = reader_of(encoded);
      const File stored = File::in_memory("entry");
      write_entry_file(stored.writer(), again);
      seed(Target::entry_file, std::string(view(listed.id)) + stored.contents());
    });
  }
  const AccessRecord record{Access::read, 0, 3, 0, {}};
  seed(Target::observations,
       std::string(reinterpret_cast<const char*>(&record), sizeof record) + "x.h");
  seed(Target::ptx, R"(.version 8.0 .target sm_90 .global .u32 v[2] = {1, 2};
.visible .func (.param .b32 r) f(.param .b64 a);
.visible .entry k(.param .u64 .ptr p, .param .align 8 .b8 s[16]) .maxntid 32, 1 {
.loc 1 2 3, function_name n+1, inlined_at 1 2 3
ld.param.u64 %a, [p]; cvta.to.global.u64 %b, %a; mad.wide.u32 %c, %i, 4, %b; selp.b64 %d, %b, %c, %g;
// begin inline asm
$L__1: @!%g ld.global.nc.L2::128B.v2.u32 {%x, %y}, [%d+4]; /* c */
// end inline asm
{ .param .b64 x; st.param.b64 [x], %a; call.uni (r), f, (x); } st.global.u32 [v], %x; }
.visible .func (.param .b32 r) f(.param .b64 a) { ld.param.u64 %a, [a]; $L__2: ld.weak.global.u32 %x, [%a]; }
.file 1 "\303\251.cu", 0, 0 .section .debug_str { n: .b8 0 })");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include "compilers/command/preprocessed.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "compilers/format.hpp"
#include "observe/comments.hpp"
#include "observe/source_scanner.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_laid_out_bytes = 16 * mebibyte;
constexpr std::string_view blanks = " \t\r";

// Returns the names in the line markers, which look like `# 12 "name" 1`.
std::set<std::string> sources_of(const Blob& preprocessed) {
  std::set<std::string> names;
  preprocessed.any_window(PATH_MAX, [&](std::string_view window) {
    for (const std::string_view line : split(window, '\n')) {
      const std::size_t start = line.starts_with("# ") ? line.find('"') : line.npos;
      const std::size_t end = start != line.npos ? line.rfind('"') : start;
      if (end > start) names.emplace(line.substr(start + 1, end - start - 1));
    }
    return false;
  });
  return names;
}

// Members with names such as `.include_last` are common, and do not count.
bool has_assembler_include(const Blob& preprocessed) {
  constexpr std::size_t overlap = 16;
  return preprocessed.any_window(overlap, [](std::string_view window) {
    for (std::size_t at = 0; (at = window.find(".inc", at)) != window.npos;) {
      const std::string_view word = identifier_at_start_of(window.substr(++at));
      if (is_any_of(word, {"incbin", "include"}) && at + word.size() < window.size()) return true;
    }
    return false;
  });
}

// gcc accepts many spellings, and each has one of these in it.
bool may_allow_fallthrough(std::string_view comment) {
  return contains(comment, "fall") || contains(comment, "Fall") || contains(comment, "FALL");
}

bool is_macro_directive(std::string_view line) {
  return line.starts_with('#') &&
         starts_with_any(line.substr(std::min(line.find_first_not_of(blanks, 1), line.size())),
                         {"define", "undef"});
}

// Adds what matters of one source besides its tokens. Definitions of macros are left out, as those
// that are used show in the preprocessed text.
void add_layout(Sha256& hash, std::string_view source, bool has_columns) {
  const std::string code = without_comments(source, may_allow_fallthrough);
  std::string layout;
  bool is_in_macro = false;
  for (std::string_view line : split(code, '\n')) {
    line = line.substr(0, line.find_last_not_of(blanks) + 1);
    const std::size_t indent = std::min(line.find_first_not_of(blanks), line.size());
    const bool is_left_out = is_in_macro || is_macro_directive(line.substr(indent));
    is_in_macro = is_left_out && line.ends_with('\\');
    for (std::size_t i = 0; i < line.size() && !is_left_out; ++i) {
      if (has_columns || i <= indent || line[i] != ' ' || line[i - 1] != ' ') layout += line[i];
    }
    layout += '\n';
  }
  hash.add(std::string_view(layout).substr(0, layout.find_last_not_of('\n') + 1)).add({"\0", 1});
}

// Returns the digest of clang's text without the definitions of the macros in `unused`, which are
// from the command line.
Digest digest_without(const Blob& text, const std::set<std::string>& unused) {
  constexpr std::size_t head_bytes = mebibyte;
  std::string head = text.part(0, head_bytes).take();
  const std::size_t start = head.find("\n# 1 \"<command line>\"");
  std::size_t end = start == head.npos ? start : head.find("\n# ", start + 1);
  const std::size_t size = end == head.npos ? 0 : end;
  Sha256 hash;
  hash.add(std::string_view(head).substr(0, std::min(start, size)));
  for (const std::string_view line :
       split(std::string_view(head).substr(0, size).substr(std::min(start, size)), '\n')) {
    const std::string name(identifier_at_start_of(line.substr(line.find(' ') + 1)));
    if (!unused.contains(name)) hash.add(line).add("\n");
  }
  text.part(size).send([&](std::string_view piece) { hash.add(piece); });
  return hash.finish();
}

// Makes the key stand for the sources that preprocessing has read. Removes from `unused` the macros
// that any of them mentions. Returns false if the compile has no second chance.
bool add_sources(StageCommand& stage, const Blob& text, const ProcessTree& tree,
                 SourceDetail detail, std::set<std::string>& unused) {
  // The assembler may read a source too, and then every byte of it counts. It searches the include
  // directories for its files.
  if (has_assembler_include(text)) {
    detail = SourceDetail::comments;
    for (const std::string& arg : stage.args) stage.add_to_key(arg);
  }
  const bool has_columns = detail == SourceDetail::columns || text.contains("__builtin_COLUMN") ||
                           text.contains("__builtin_source_location");
  std::map<std::string_view, const Observation*> reads;
  for (const Program& program : tree.programs) {
    for (const Observation& seen : program.observations) {
      if (seen.read_a_file()) reads.try_emplace(seen.name, &seen);
    }
  }
  Sha256 layout;
  bool mentions_clock = std::ranges::any_of(
      stage.all_args, [](const std::string& arg) { return clock_macro_in(arg, false) != nullptr; });
  for (const std::string& name : sources_of(text)) {
    const auto read = reads.find(stage.paths.to_real(name));
    if (read == reads.end()) continue;
    const std::string source = read_file(read->second->name, max_laid_out_bytes);
    mentions_clock = mentions_clock || clock_macro_in(source, true) != nullptr;
    std::erase_if(unused, [&](const std::string& macro) { return contains(source, macro); });
    if (detail == SourceDetail::comments) continue;
    add_layout(layout, source, has_columns);
    stage.keyed_files.insert(read->second->name);
    stage.keyed_reads.push_back(*read->second);
    stage.quotable_files.push_back(name);
  }
  stage.request.sources.push_back({"layout", layout.finish(), std::nullopt});
  return !mentions_clock || !has_date_or_time(text);
}

bool add_key(StageCommand& stage, const Command::Preprocessing& plan, const Ending& printed,
             const ProcessTree& tree) try {
  for (const std::string& arg : plan.other_args) stage.add_to_key(arg);
  for (const Command::OutputFile& file : stage.outputs) {
    if (file.role == format::role::make_rule) stage.make_rule = Blob::of_file(file.path).take();
  }
  std::set<std::string> unused = plan.shown_macros;
  const bool has_chance =
      add_sources(stage, printed.streams.front().bytes, tree, plan.records, unused);
  for (const Output& stream : printed.streams)
    stage.request.sources.push_back(
        {stream.role, digest_without(stream.bytes, unused), std::nullopt});
  return has_chance;
} catch (const Error&) {
  return false;
}

}  // namespace

Ending compile_after_preprocessing(StageCommand compile, const TreeLog& outer,
                                   const Launcher& launcher, std::vector<Blob>& preprocessed) {
  const Command::Preprocessing plan = compile.preprocessing.value_or(Command::Preprocessing());
  const ObservedRun run(compile, launcher, &outer);
  Ending printed = run.run(plan.args);
  if (printed.was_interrupted) return {{printed.status, true}, {printed.streams.back()}};
  if (printed.status != 0) return run_step(compile, outer, launcher);
  preprocessed.push_back(printed.streams.front().bytes);
  if (!add_key(compile, plan, printed, run.log().read())) return run_step(compile, outer, launcher);
  return serve_stage(std::move(compile), outer, launcher);
}

}  // namespace gcache

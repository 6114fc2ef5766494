// Finds all that a run of nvcc depended on, and no more than that, so that its entry can move.
#include <algorithm>

#include "base/elf.hpp"
#include "base/environment.hpp"
#include "base/text.hpp"
#include "cache/inspector.hpp"
#include "compilers/nvcc/facts.hpp"
#include "compilers/nvcc/run.hpp"
#include "observe/derive.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_searched_bytes = 1 << 30;
constexpr std::array locale_variables{"LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"};

bool any_contains(const std::vector<std::string>& texts, std::string_view part) {
  return std::any_of(texts.begin(), texts.end(),
                     [&](const std::string& text) { return contains(text, part); });
}

// Outside its line markers, which only debug information and messages repeat.
bool code_contains(std::string_view preprocessed, std::string_view part) {
  for (std::size_t at = 0; (at = preprocessed.find(part, at)) != preprocessed.npos; ++at) {
    if (!preprocessed.substr(preprocessed.rfind('\n', at) + 1).starts_with("# ")) return true;
  }
  return false;
}

// Each tool has its own way to escape other characters, so only this much of a path can be searched
// for.
std::string_view plain_start_of(std::string_view path) {
  std::size_t size = 0;
  do {
    size += identifier_at_start_of(path.substr(size)).size();
  } while (size < path.size() && contains("/.-+", path.substr(size, 1)) && ++size > 0);
  return path.substr(0, size);
}

bool has_compressed_section(std::string_view object) {
  const std::vector<Elf64_Shdr> sections = sections_of(object);
  return std::any_of(sections.begin(), sections.end(), [](const Elf64_Shdr& section) {
    return (section.sh_flags & SHF_COMPRESSED) != 0;
  });
}

// With no external name to make it unique, an id ends in the number of a process.
bool is_id_by_chance(std::string_view id) {
  const std::size_t last = id.rfind('_');
  return last != id.npos && id.size() - last - 1 < 8 && parse_number(id.substr(last + 1));
}

bool asks_for_this_processor(const std::string& word) try {
  const bool is_file = word.starts_with('@') && stamp_of(word.substr(1));
  const std::string text = is_file ? read_file(word.substr(1), max_searched_bytes) : word;
  return contains(text, "march=native") || contains(text, "mtune=native") ||
         contains(text, "mcpu=native");
} catch (const Error&) {
  return true;
}

class InputFinder {
 public:
  InputFinder(const NvccRun& run, const NvccCommand& command, const NvccOutputs& outputs,
              const Roots& roots)
      : run_(run),
        command_(command),
        outputs_(outputs),
        roots_(roots),
        seen_(run.needs.observations),
        facts_(run.needs.searches) {}

  std::vector<Input> find(const Request& request, DigestMemo& memo) {
    drop_options_files();
    choose_variables();
    simplify_real_paths();
    const Leaks leaks = find_leaks();
    std::vector<Input> inputs = derive_inputs(seen_, request, roots_, leaks, memo);

    std::vector<Input> more = shared_dates(inputs);
    add_dates_in_line_tables(more);
    for (const std::string& path : run_.needs.examined_files) {
      const auto holders = roots_.holding(path);
      if (is_still_seen(path))
        more.push_back({InputKind::date,
                        holders.empty() ? Place{"", path} : holders.front()->place_of(path),
                        {}});
    }
    add_facts_of_programs();
    add_facts_of_places(leaks);
    for (const std::string& name : facts_) more.push_back({InputKind::fact, {"", name}, {}});
    normalize(more);
    Inspector inspector(roots_, memo, [&](const std::string& name) {
      return measure_fact(name, command_, roots_);
    });
    for (Input& input : more) {
      auto state = inspector.measure(input);
      if (!state) throw Uncacheable(uncached::unobserved, input.place.path);
      input.state = std::move(*state);
    }
    inputs.insert(inputs.end(), more.begin(), more.end());
    for (const Stage& stage : run_.stages)
      inputs.insert(inputs.end(), stage.inputs.begin(), stage.inputs.end());
    normalize(inputs);
    return inputs;
  }

 private:
  // Their text is in the request, where the paths in it can move.
  void drop_options_files() {
    for (const NvccCommand::OptionsFile& file : command_.options_files) {
      if (read_file(file.path, max_searched_bytes) != file.text)
        throw Uncacheable(uncached::input_changed, file.path);
      std::erase_if(seen_, [&](const Observation& seen) { return seen.name == file.path; });
    }
  }

  void choose_variables() {
    const auto is_locale = [](std::string_view name) {
      return std::find(locale_variables.begin(), locale_variables.end(), name) !=
             locale_variables.end();
    };
    std::erase_if(seen_, [&](const Observation& seen) {
      return seen.access == Access::variable &&
             (is_locale(seen.name) ||
              is_any_of(seen.name, {"TMPDIR", "TMP", "TEMP", "MAKEFLAGS", "TERM"}));
    });
    // libc reads these itself, unseen. They change the wording of messages.
    if (find_output(run_.outputs, stderr_role)->empty()) return;
    for (const char* name : locale_variables) seen_.push_back({{Access::variable}, name});
  }

  // gcc asks for the real path of every system header, and opens that if it is shorter. To ask
  // again would take a call for each folder on the way, so it is asked only of the part that
  // differs.
  void simplify_real_paths() {
    std::set<std::string> headers;
    for (const Observation& seen : seen_) {
      if (seen.read_a_file() && !is_program(seen.name)) headers.insert(seen.name);
    }
    std::erase_if(seen_, [&](const Observation& seen) {
      return seen.access == Access::real_path && headers.contains(seen.name);
    });
    for (Observation& seen : seen_) {
      if (seen.access != Access::real_path) continue;
      const std::string real = seen.error != 0 ? "" : real_path(seen.name).value_or("");
      if (seen.error != 0 || real == tidy_path(seen.name)) {
        seen.access = Access::probe;
      } else if (headers.contains(real)) {
        seen.name = differing_start(seen.name, real);
      }
    }
    seen_ = without_repeats(std::move(seen_));
  }

  [[nodiscard]] bool is_program(const std::string& path) const {
    return std::any_of(run_.programs.begin(), run_.programs.end(),
                       [&](const Program& program) { return program.file.name == path; });
  }

  // Without the steps at its end that `real` has too.
  std::string differing_start(std::string path, std::string real) {
    while (base_name(path) == base_name(real) && folder_of(path).size() > 1 &&
           folder_of(real).size() > 1) {
      std::string folder = path.substr(0, path.rfind('/'));
      real.resize(real.rfind('/'));
      const auto [known, is_new] = real_folders_.try_emplace(folder);
      if (is_new) known->second = real_path(folder).value_or("");
      // Above a root, it would no longer move with that.
      if (known->second != real || roots_.holding(folder) != roots_.holding(path)) break;
      path = std::move(folder);
    }
    return path;
  }

  // In what a hit gives back unchanged. The PTX in an object is compressed.
  [[nodiscard]] bool code_shows(std::string_view text) const {
    return any_contains(run_.ptx, text) || any_contains(run_.ptx, as_byte_list(text)) ||
           std::any_of(run_.outputs.begin(), run_.outputs.end(), [&](const Output& output) {
             return !outputs_.is_report(output) && contains(output.bytes, text);
           });
  }

  [[nodiscard]] bool reports_show(std::string_view text) const {
    return std::any_of(run_.outputs.begin(), run_.outputs.end(), [&](Output output) {
      if (!outputs_.is_report(output)) return false;
      outputs_.mark_paths(output);
      return contains(output.bytes, text);
    });
  }

  [[nodiscard]] Leaks find_leaks() const {
    Leaks leaks;
    leaks.follows_only_given_paths = true;
    leaks.shows_file_macro = command_.operands.size() == 1 && !run_.preprocessed.empty();
    leaks.all_paths = is_opaque();
    // Older toolkits write a file's date and size after its name.
    leaks.dates = std::any_of(run_.ptx.begin(), run_.ptx.end(), [](std::string_view ptx) {
      const std::size_t start = ptx.find("\t.file\t");
      return start != ptx.npos && ptx[ptx.find('\n', start) - 1] != '"';
    });
    leaks.shows = [this](std::string_view folder) {
      folder.remove_suffix(1);
      const std::string_view path = plain_start_of(folder);
      const bool is_vendors = roots_.holding(folder).front()->vendor;
      return code_shows(path) || reports_show(path) || is_partly_mapped(folder) ||
             (!is_vendors &&
              std::any_of(run_.preprocessed.begin(), run_.preprocessed.end(),
                          [&](const std::string& text) { return code_contains(text, path); }));
    };
    return leaks;
  }

  // The starts of paths that -ffile-prefix-map and its kin replace.
  [[nodiscard]] std::vector<std::string_view> mapped_prefixes() const {
    constexpr std::string_view flag = "prefix-map=";
    std::vector<std::string_view> prefixes;
    for (const Program& program : run_.programs) {
      for (std::string_view word : program.words) {
        if (!word.starts_with('-') || !contains(word, flag)) continue;
        word.remove_prefix(word.find(flag) + flag.size());
        prefixes.push_back(word.substr(0, word.find('=')));
      }
    }
    return prefixes;
  }

  // The rest of it may then be in the outputs.
  [[nodiscard]] bool is_partly_mapped(std::string_view path) const {
    const std::vector<std::string_view> prefixes = mapped_prefixes();
    return std::any_of(prefixes.begin(), prefixes.end(), [&](std::string_view prefix) {
      return path.size() > prefix.size() && path.starts_with(prefix);
    });
  }

  // The outputs may hold paths where no search finds them.
  [[nodiscard]] bool is_opaque() const {
    const bool has_ir =
        std::any_of(run_.programs.begin(), run_.programs.end(), [](const Program& program) {
          return std::any_of(
              program.words.begin(), program.words.end(), [](const std::string& word) {
                return starts_with_any(word, {"-flto", "-olto", "-lto", "--emit-optix-ir"});
              });
        });
    return has_ir ||
           std::any_of(run_.outputs.begin(), run_.outputs.end(),
                       [](const Output& output) { return has_compressed_section(output.bytes); });
  }

  // gcc takes two files for one under `#pragma once` if they have the same bytes and date.
  [[nodiscard]] std::vector<Input> shared_dates(const std::vector<Input>& inputs) const {
    std::map<std::string_view, std::vector<const Input*>> by_bytes;
    for (const Input& input : inputs) {
      // A state ends in 0 for the first name of a file.
      if (input.kind == InputKind::file && input.state.ends_with('\0'))
        by_bytes[input.state].push_back(&input);
    }
    std::vector<Input> dates;
    for (const auto& [state, twins] : by_bytes) {
      if (twins.size() < 2 ||
          !contains(read_file(roots_.resolve(twins[0]->place), max_searched_bytes), "once"))
        continue;
      for (const Input* twin : twins) dates.push_back({InputKind::shared_date, twin->place, {}});
    }
    return dates;
  }

  // The assembler of device code looks up the date of each source, for its table of lines.
  void add_dates_in_line_tables(std::vector<Input>& inputs) const {
    for (const Program& program : run_.programs) {
      if (!is_any_of(base_name(program.file.name), {"ptxas", "nvlink"})) continue;
      const std::vector<std::string> read = files_read(program.observations);
      for (const Observation& seen : program.observations) {
        if (seen.access != Access::probe || !seen.stamp.is_file() ||
            std::binary_search(read.begin(), read.end(), seen.name))
          continue;
        if (is_still_seen(seen.name)) inputs.push_back({InputKind::date, {"", seen.name}, {}});
      }
    }
  }

  // False for what the compile made itself.
  [[nodiscard]] bool is_still_seen(const std::string& path) const {
    return std::any_of(seen_.begin(), seen_.end(),
                       [&](const Observation& seen) { return seen.name == path; });
  }

  void add_facts_of_programs() {
    for (const Program& program : run_.programs) {
      if (base_name(program.file.name) == device_query_program) facts_.insert(fact::gpus);
      if (std::any_of(program.words.begin(), program.words.end(), asks_for_this_processor))
        facts_.insert(fact::processor);
    }
  }

  void add_facts_of_places(const Leaks& leaks) {
    bool needs_output_name =
        leaks.all_paths || run_.needs.has_script || command_.mentions({"profile", "coverage"});
    for (const std::string& id : run_.module_ids) {
      if (!code_shows(id) && !reports_show(id) && !leaks.all_paths) continue;
      facts_.insert(fact::sources_place);
      // Two objects of one such source can be linked together, so they have to differ.
      needs_output_name = needs_output_name || is_id_by_chance(id);
    }
    const std::string_view output = base_name(command_.output);
    if (needs_output_name || command_.keeps ||
        (!output.empty() &&
         (code_shows(plain_start_of(output)) || reports_show(plain_start_of(output))))) {
      facts_.insert(fact::output_name);
    }
    for (const std::string& folder : {real_path(".").value_or("/"), setting("PWD").value_or("")}) {
      if (!folder.empty() && depends_on_working_folder(folder)) facts_.insert(fact::working_folder);
    }
  }

  // Under a folder that the command names, a path need not have come from the working folder.
  [[nodiscard]] bool depends_on_working_folder(const std::string& folder) const {
    if (code_shows(plain_start_of(folder)) || is_partly_mapped(folder) ||
        run_.needs.asks_for_working_folder)
      return true;
    const auto is_relative = [](const std::string& path) { return !path.starts_with('/'); };
    if (command_.mentions({folder}) &&
        std::none_of(command_.operands.begin(), command_.operands.end(), is_relative))
      return false;
    const Root working{"", folder};
    return any_holds(run_.outputs, plain_start_of(folder + "/")) ||
           std::any_of(seen_.begin(), seen_.end(), [&](const Observation& seen) {
             return working.holds(seen.name) && !is_vendors(roots_, seen.name);
           });
  }

  const NvccRun& run_;
  const NvccCommand& command_;
  const NvccOutputs& outputs_;
  const Roots& roots_;
  std::vector<Observation> seen_;
  std::set<std::string> facts_;
  std::map<std::string, std::string> real_folders_;
};

}  // namespace

std::vector<Input> inputs_of(const NvccRun& run, const NvccCommand& command,
                             const NvccOutputs& outputs, const Request& request, const Roots& roots,
                             DigestMemo& memo) {
  return InputFinder(run, command, outputs, roots).find(request, memo);
}

}  // namespace gcache

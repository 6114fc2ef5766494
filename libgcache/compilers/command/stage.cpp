// In a stored text, the placeholder for a temporary name is its number between two NUL bytes.
#include "compilers/command/stage.hpp"

#include <algorithm>
#include <numeric>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cache/fingerprinter.hpp"
#include "cache/secrets.hpp"
#include "cache/stamp_trust.hpp"
#include "compilers/command/argument_list.hpp"
#include "compilers/command/dependencies.hpp"
#include "compilers/command/facts.hpp"
#include "compilers/compiler_files.hpp"
#include "compilers/format.hpp"
#include "observe/dependencies.hpp"

namespace gcache {
namespace {

bool has_placeholders(const Output& output) {
  return is_any_of(output.role, {format::role::stage_text, format::role::standard_output,
                                 format::role::standard_error});
}

// Does for a stage that hits what watch_file does in the hooks.
std::uint64_t checksum_to_watch(const std::string& path) {
  const File file = File::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!file || make_writes_show(file.descriptor(), FileSystemType(file.descriptor()))) return 0;
  return checksum_of_file(file.descriptor(), file.stamp().size);
}

// One stage, as the Engine sees it.
class Stage : public Compilation {
 public:
  Stage(StageCommand command, const TreeLog& outer, const Launcher& launcher)
      : command_(std::move(command)), outer_(outer), launcher_(launcher) {
    if (!launcher.preloaded.empty()) command_.add_to_key("LD_PRELOAD=" + launcher.preloaded);
  }

  [[nodiscard]] const std::string& source_name() const override { return command_.source; }
  [[nodiscard]] const Prefixes& prefixes() const override { return command_.prefixes; }
  const Request& request(InodeCache& inodes) override {
    command_.request.compiler_digest = program_.digest(inodes);
    return command_.request;
  }
  [[nodiscard]] std::optional<std::string> fact(const std::string& name) const override {
    return fingerprint_fact(name, command_);
  }

  Result run() override {
    const auto start = std::chrono::steady_clock::now();
    const ObservedRun run(command_, launcher_, &outer_);
    ending_ = run.run(command_.args);
    Result result{ending_->status == 0, {}, {}, milliseconds_since(start)};
    try {
      if (result.succeeded) {
        trace_ = trace_of(run.log().read(), ending_->streams, command_, run.temporary_directory(),
                          false);
        result.outputs = outputs_to_store();
      }
    } catch (const Error& error) {
      problem_.emplace(uncached::unobserved, error.what());
    }
    return result;
  }

  std::vector<Dependency> dependencies(const Result&, InodeCache& inodes) override {
    if (problem_) throw Uncacheable(*problem_);
    // What a script does cannot be passed on in a manifest.
    if (trace_.observed.has_script) throw Uncacheable(uncached::unobserved, "it runs a script");
    program_.check_unchanged();
    check_unchanged(command_.keyed_reads);
    if (command_.check) command_.check(trace_);
    return driver_dependencies(trace_, command_, inodes);
  }

  // Returns how the program ended, if it has run.
  [[nodiscard]] const std::optional<Ending>& ending() const { return ending_; }

  Ending restore(Result hit) const {
    for (Output& output : hit.outputs) {
      if (has_placeholders(output)) output.bytes = with_names(output.bytes.text());
    }
    Ending ending{{0, false}, CommandOutputs(command_).write_files(hit.outputs)};
    outer_.append(calls_of(hit.manifest));
    return ending;
  }

 private:
  [[nodiscard]] std::vector<Output> outputs_to_store() const {
    std::vector<Output> outputs;
    for (Output output : trace_.outputs) {
      if (output.bytes.size() > max_stage_output_bytes) throw Error("its output is too large");
      if (has_placeholders(output)) {
        if (output.bytes.size() > max_stage_text_bytes || output.bytes.contains({"\0", 1}))
          throw Error("it wrote more than a text");
        output.bytes = command_.marked(output.bytes.text());
        if (output.bytes.contains("tmpxft_")) throw Error("it named an unknown temporary file");
      }
      outputs.push_back(std::move(output));
    }
    return outputs;
  }

  [[nodiscard]] std::string with_names(std::string_view stored) const {
    std::string text;
    bool is_number = true;
    for (const std::string_view piece : split(stored, '\0')) {
      is_number = !is_number;
      text +=
          is_number ? command_.temporary_names.at(parse_number(piece).value_or(SIZE_MAX)) : piece;
    }
    return text;
  }

  // A file that has changed since the lookup began makes the compile uncacheable, as the time of
  // each record is from before it.
  [[nodiscard]] std::string call(Access access, const std::string& path,
                                 std::uint64_t checksum = 0) const {
    struct stat status = {};
    const int error =
        (access == Access::link ? lstat : stat)(path.c_str(), &status) == 0 ? 0 : errno;
    return encode_record(access, command_.paths.to_virtual(path), error, Stamp::of(status), start_,
                         checksum);
  }

  // Where its stamp proves nothing, the file must still have the bytes that the lookup has found.
  [[nodiscard]] std::string read_of(const std::string& path, std::string_view fingerprint) const {
    const std::uint64_t checksum = checksum_to_watch(path);
    Decoder in(fingerprint);
    in.number();
    if (checksum != 0 && !has_digest(path, in.rest().substr(0, sizeof(Digest))))
      return encode_record(Access::unobservable, "a stage while " + path + " changed");
    return call(Access::read, path, checksum);
  }

  [[nodiscard]] std::string calls_for_fact(const std::string& name) const {
    if (is_search_for_program(name)) return encode_record(Access::search, name);
    std::string calls;
    if (const std::string_view start = format::fact::include_lookup; name.starts_with(start)) {
      for (const std::string& directory : command_.include_directories)
        calls += call(Access::probe, path_in(directory, name.substr(start.size())));
    }
    // The compile works out the other facts by itself.
    return calls;
  }

  [[nodiscard]] std::string calls_of(std::string_view manifest) const {
    std::string calls = announcement_of(command_);
    try {
      program_.check_unchanged();
    } catch (const Uncacheable&) {
      calls += encode_record(Access::unobservable, "a stage while its program changed");
    }
    for (ManifestReader reader(manifest); const Dependency* dependency = reader.next();) {
      const std::string path = command_.prefixes.resolve(dependency->location);
      using enum DependencyKind;
      switch (dependency->kind) {
        case variable:
          calls += encode_record(Access::variable, path);
          break;
        case file:
          calls += read_of(path, dependency->fingerprint);
          break;
        case presence:
        case date:
          calls += call(Access::probe, path);
          break;
        case executable:
          calls += call(Access::execution, path);
          break;
        case link:
          calls += call(Access::link, path);
          break;
        case real_path:
          calls += call(Access::real_path, path);
          break;
        case listing:
          calls += call(Access::listing, path);
          break;
        case fact:
          calls += calls_for_fact(path);
          break;
        default:
          break;
      }
    }
    for (const Command::OutputFile& output : command_.outputs)
      calls += call(Access::write, output.path);
    return calls;
  }

  StageCommand command_;
  const TreeLog& outer_;
  const Launcher& launcher_;
  CompilerFiles program_{{command_.program}};
  std::int64_t start_ = now_nanoseconds(CLOCK_REALTIME_COARSE);

  std::optional<Ending> ending_;
  Trace trace_;
  std::optional<Uncacheable> problem_;
};

}  // namespace

std::string StageCommand::marked(std::string text) const {
  // One name can be the start or the end of another.
  std::vector<std::size_t> order(temporary_names.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t i) { return temporary_names[i].size(); });
  for (const std::size_t i : order) {
    if (contains(text, temporary_names[i]))
      text = replaced(text, temporary_names[i], '\0' + std::to_string(i) + '\0');
  }
  return text;
}

void StageCommand::add_to_key(const std::string& arg) {
  request.arguments.push_back({format::argument::option, marked(arg), {}});
}

StageCommand as_stage(Command command, const PathMap& paths) {
  StageCommand stage(Invocation{});
  static_cast<Command&>(stage) = std::move(command);
  stage.kind = Command::Kind::stage;
  stage.paths = paths;
  stage.prefixes = {};
  paths.add_prefixes(stage.prefixes);
  stage.request.label.compiler += stage_suffix;
  stage.request.arguments = ArgumentList(stage).take();
  if (stage.has_secret) stage.request.arguments.push_back({std::string(private_mark), "", {}});
  return stage;
}

std::string announcement_of(const Command& step) {
  std::string records = encode_record(Access::launch, step.program);
  records +=
      encode_record(Access::program, step.program, 0, stamp_of(step.program).value_or(Stamp()),
                    now_nanoseconds(CLOCK_REALTIME_COARSE), checksum_to_watch(step.program));
  records += encode_record(Access::argument, step.program);
  for (const std::string& arg : step.args) records += encode_record(Access::argument, arg);
  records += encode_record(Access::program_path, get_env("PATH").value_or(""));
  return records + encode_record(Access::library_path, get_env("LD_LIBRARY_PATH").value_or(""));
}

Ending serve_stage(StageCommand command, const TreeLog& outer, const Launcher& launcher) {
  Stage stage(std::move(command), outer, launcher);
  Response response = launcher.serve_stage(stage);
  const Event& event = response.event;
  outer.append(encode_record(Access::stage, Encoder()
                                                .number(event.outcome == Outcome::hit ? 1 : 0)
                                                .number(event.milliseconds_saved)
                                                .number(response.result.is_unverified ? 1 : 0)
                                                .raw(event.id ? view(*event.id) : "")
                                                .take()));
  if (const auto& ending = stage.ending()) return *ending;
  return stage.restore(std::move(response.result));
}

Ending run_step(const Command& step, const TreeLog& outer, const Launcher& launcher) {
  outer.append(encode_record(Access::stage, ""));
  return ObservedRun(step, launcher, &outer).run(step.args);
}

void count_stages(const std::vector<std::string>& records, Result& result) {
  std::size_t hits = 0;
  for (const std::string& record : records) {
    if (record.empty()) continue;
    Decoder in(record);
    hits += in.number();
    result.milliseconds_reused += in.number();
    if (in.number() != 0) result.is_unverified = true;
    if (!in.rest().empty()) result.stages.push_back(in.array<sizeof(EntryId)>());
  }
  std::ranges::sort(result.stages);
  result.milliseconds += result.milliseconds_reused;
  result.reused_stages = hits > 0;
  result.was_only_preprocessed = hits > 0 && hits == records.size();
}

std::string encode_context(const Command& compile, const Launcher& launcher) {
  return to_hex(Encoder()
                    .text(compile.request.label.name)
                    .texts(compile.operands)
                    .text(compile.output_alias.empty() ? compile.output : compile.output_alias)
                    .number(compile.is_relocatable ? 1 : 0)
                    .text(launcher.preloaded)
                    .text(compile.plan_digest)
                    .number(secret_values(compile.all_args).empty() ? 0 : 1)
                    .bytes());
}

void decode_context(std::string_view text, Command& stage, Launcher& launcher) {
  const std::string bytes = from_hex(text).value_or("");
  Decoder in(bytes);
  stage.source = stage.request.label.name = in.text();
  stage.operands.resize(in.count(bytes.size(), "the number of sources"));
  for (std::string& operand : stage.operands) operand = in.text();
  stage.output = in.text();
  stage.is_relocatable = in.number() != 0;
  launcher.preloaded = in.text();
  stage.plan_digest = in.text();
  stage.has_secret = in.number() != 0;
}

}  // namespace gcache

#include "compilers/nvcc/stages.hpp"

#include <algorithm>
#include <set>

#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "cache/inspector.hpp"
#include "cache/limits.hpp"

namespace gcache {
namespace {

constexpr const char* offered_ending = ".offered-stage";
constexpr const char* reused_ending = ".reused-stage";
constexpr const char* new_ending = ".new-stage";

std::optional<Entry> offered_entry(const std::string& path, const Roots& roots, DigestMemo& memo) {
  if (!stamp_of(path)) return std::nullopt;
  Entry entry = reader_of(read_file(path, limits::entry_bytes)).read_all();
  Inspector inspector(roots, memo);
  for (InputCursor inputs(entry.inputs); const Input* input = inputs.next();) {
    if (input->kind == InputKind::file || inspector.change_in(*input)) return std::nullopt;
  }
  return entry;
}

std::optional<Entry> new_entry(PtxasCompilation& compilation, Request request, DigestMemo& memo) {
  const Product product = compilation.run();
  if (!product.succeeded) return std::nullopt;
  const std::vector<Input> inputs = compilation.inputs(product, memo);
  // The state of a file refers to its place in one list, so it cannot join the compile's.
  if (std::any_of(inputs.begin(), inputs.end(),
                  [](const Input& input) { return input.kind == InputKind::file; })) {
    return std::nullopt;
  }
  request.sources.front().text.reset();
  return Entry{std::move(request), encode_inputs(inputs), 0, product.outputs, {}};
}

}  // namespace

void offer_stages(const std::string& folder, const std::vector<Entry>& relatives) {
  std::set<std::string> keys;
  for (const Entry& relative : relatives) {
    for (const Output& output : relative.outputs) {
      if (output.role != stage_role) continue;
      const std::string key = to_hex(view(reader_of(output.bytes).key()));
      if (keys.insert(key).second)
        replace_file(std::string(folder).append("/").append(key) + offered_ending, output.bytes);
    }
  }
}

bool serve_stage(const std::string& folder, const PtxasCommand& command, DigestMemo& memo) try {
  const auto is_debug = [](const std::string& option) {
    return is_any_of(option, {"-g", "--device-debug"});
  };
  if (std::any_of(command.options.begin(), command.options.end(), is_debug)) return false;
  PtxasCompilation compilation(command);
  const Request& request = compilation.request(memo);
  memo.save();
  const std::string start = folder + "/" + to_hex(view(request.key()));
  std::optional<Entry> entry = offered_entry(start + offered_ending, compilation.roots(), memo);
  const char* ending = entry ? reused_ending : new_ending;
  if (!entry) entry = new_entry(compilation, request, memo);
  if (!entry) return false;
  replace_file(start + ending, encode_entry(*entry));
  deliver(command, entry->outputs);
  return true;
} catch (const Error&) {
  return false;
}

std::vector<Stage> served_stages(const std::string& folder) {
  std::set<std::string> names;
  for_each_name(folder, [&](std::string_view name) {
    if (ends_with_any(name, {reused_ending, new_ending})) names.emplace(name);
  });
  std::vector<Stage> stages;
  for (const std::string& name : names) {
    Stage& stage = stages.emplace_back();
    stage.output = {stage_role, "",
                    read_file(std::string(folder).append("/").append(name), limits::entry_bytes)};
    stage.was_reused = name.ends_with(reused_ending);
    const EntryReader entry = reader_of(stage.output.bytes);
    for (InputCursor inputs(entry.head().inputs); const Input* input = inputs.next();)
      stage.inputs.push_back(*input);
  }
  return stages;
}

}  // namespace gcache

#include "compilers/ptxas.hpp"

#include <algorithm>
#include <chrono>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compilers/naming.hpp"
#include "observe/derive.hpp"
#include "observe/tree.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_ptxas_file_bytes = 1 << 30;

}  // namespace

PtxasCommand::PtxasCommand(std::string path, std::vector<std::string> arguments)
    : program(std::move(path)), words(std::move(arguments)) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if ((*word == "-o" || *word == "--output-file") && word + 1 != words.end()) {
      output = *++word;
    } else if ((*word == "-optf" || *word == "--options-file") && word + 1 != words.end()) {
      options.insert(options.end(), {*word, *(word + 1)});
      ++word;
    } else if (word->starts_with("-o=") || word->starts_with("--output-file=")) {
      output = word->substr(word->find('=') + 1);
    } else if (const auto stamp = stamp_of(*word);
               stamp && stamp->is_file() && !word->starts_with('-')) {
      inputs.push_back(*word);
    } else {
      options.push_back(*word);
    }
  }
}

void print_streams(const std::vector<Output>& outputs) {
  for (const Output& output : outputs) {
    if (output.role != stdout_role && output.role != stderr_role) continue;
    std::FILE* stream = output.role == stdout_role ? stdout : stderr;
    const bool is_written =
        std::fwrite(output.bytes.data(), 1, output.bytes.size(), stream) == output.bytes.size() &&
        std::fflush(stream) == 0;
    if (!is_written && stream == stdout) throw_errno("write", "to standard output");
  }
}

void deliver(const PtxasCommand& command, const std::vector<Output>& outputs) {
  const std::string* bytes = find_output(outputs, cubin_role);
  if (bytes == nullptr) throw Error("an entry of ptxas's has no cubin");
  // In place, as ptxas does: the caller may hold the file open.
  File cubin = File::open(command.output, O_WRONLY | O_CREAT | O_TRUNC);
  cubin.write(*bytes);
  cubin.close();
  print_streams(outputs);
}

PtxasCompilation::PtxasCompilation(PtxasCommand command) : command_(std::move(command)) {
  if (command_.inputs.size() != 1) {
    throw Uncacheable(uncached::unsupported, "ptxas is not given exactly one file");
  }
  const auto input = stamp_of(source_name());
  const auto output = stamp_of(command_.output);
  if (command_.output == "-" ||
      (output && (!output->is_file() || (input && output->same_file(*input))))) {
    throw Uncacheable(uncached::unsupported, command_.output + " is no file of its own");
  }
  std::string text = read_file(source_name(), max_ptxas_file_bytes);
  request_.label = {"ptxas", first_kernel_in(text), arch_among(command_.options)};
  // Entries from before dates were inputs must not be met.
  if (contains(text, ".file")) request_.arguments.push_back({"setting", "heed dates", {}});
  request_.sources = {Source::of(request_.label.name, std::move(text))};
  // The input keeps its place, as the word before it might be an option that takes a file.
  for (const std::string& word : command_.words) {
    const bool is_option = std::count(command_.options.begin(), command_.options.end(), word) > 0;
    if (word == source_name()) request_.arguments.push_back({"input", "", {}});
    if (is_option) request_.arguments.push_back({"option", word, {}});
  }
}

const Request& PtxasCompilation::request(DigestMemo& memo) {
  request_.compiler_digest = program_.digest(memo);
  return request_;
}

Product PtxasCompilation::run() {
  const auto start = std::chrono::steady_clock::now();
  const File nothing = File::open("/dev/null", O_RDONLY);
  const File out = File::in_memory("ptxas's output");
  const File errors = File::in_memory("ptxas's errors");
  const TreeLog log;
  std::map<std::string, std::string> variables = log.variables();
  variables["MAKEFLAGS"] = variables[stage_server_variable] = "";
  Product product;
  product.succeeded =
      run_program(command_.program, command_.words, {&nothing, &out, &errors}, variables);
  product.milliseconds = milliseconds_since(start);
  Tree tree = log.read(command_.program);
  blind_spot_ = tree.programs.size() > 1 ? "it starts other programs" : tree.blind_spot;
  for (Program& program : tree.programs) {
    for (Observation& seen : program.observations) {
      if (seen.access != Access::library) observations_.push_back(std::move(seen));
    }
  }
  const bool wrote =
      std::any_of(observations_.begin(), observations_.end(), [&](const Observation& seen) {
        return seen.access == Access::write && seen.name == command_.output;
      });
  // With --help, say, it ends well and leaves the output as it was.
  product.succeeded = product.succeeded && wrote;
  if (product.succeeded)
    product.outputs = {{cubin_role, "", read_file(command_.output, max_ptxas_file_bytes)}};
  product.outputs.push_back({stdout_role, "", out.contents()});
  product.outputs.push_back({stderr_role, "", errors.contents()});
  return product;
}

std::vector<Input> PtxasCompilation::inputs(const Product& product, DigestMemo& memo) {
  if (!blind_spot_.empty()) throw Uncacheable(uncached::unobserved, blind_spot_);
  program_.check_unchanged();
  if (read_file(source_name(), max_ptxas_file_bytes) != request_.sources.front().text) {
    throw Uncacheable(uncached::input_changed, source_name());
  }
  // It differs from name to name without showing them.
  if (contains(product.outputs.front().bytes, ".nv_debug_info")) {
    throw Uncacheable(uncached::unsupported, "it has debug information");
  }
  for (const std::string_view name : {base_name(source_name()), base_name(command_.output)}) {
    for (const Output& output : product.outputs) {
      if (!contains(output.bytes, name)) continue;
      throw Uncacheable(uncached::unsupported,
                        "its " + output.role + " names " + std::string(name));
    }
  }
  std::erase_if(observations_, [&](const Observation& seen) {
    if (seen.access != Access::variable)
      return seen.name == source_name() || seen.name == command_.output;
    return seen.name == "MAKEFLAGS" || seen.name == "TERM";
  });
  Leaks leaks;
  leaks.shows = [](std::string_view) { return false; };
  // The date of each file that the PTX names goes into the table of lines.
  leaks.dates = contains(*request_.sources.front().text, ".file");
  return derive_inputs(observations_, request_, roots_, leaks, memo);
}

}  // namespace gcache

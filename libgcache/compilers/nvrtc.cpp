#include "compilers/nvrtc.hpp"

#include <algorithm>
#include <chrono>

#include "base/text.hpp"
#include "compilers/naming.hpp"
#include "compilers/nvrtc_hints.hpp"
#include "compilers/run_worker.hpp"
#include "observe/derive.hpp"

namespace gcache {
namespace {

// NVRTC looks for its in-memory files on disk, but does not read what it finds.
constexpr std::string_view builtin_header = "__nv_nvrtc_builtin_header.h";
constexpr std::string_view name_map = "__nv_name_map";

std::string_view without_dashes(std::string_view option) {
  return option.substr(std::min(option.size(), option.find_first_not_of("- ")));
}

bool may_search_relative_folder(const Argument& argument) {
  const std::string_view flag = without_dashes(argument.text);
  return argument.role == "option" && argument.place.root.empty() &&
         (flag.starts_with('I') || flag.starts_with("include") || flag.starts_with("pre-include"));
}

// A program names the toolkit's folders as it does any other.
bool holds_nvidias_headers(const std::string& folder) {
  const std::array marks{"/cuda_fp16.h", "/cuda/std/version", "/cub/version.cuh",
                         "/thrust/version.h"};
  return std::any_of(marks.begin(), marks.end(),
                     [&](const char* mark) { return stamp_of(folder + mark).has_value(); });
}

}  // namespace

NvrtcCompilation::NvrtcCompilation(const CompileJob& job, const Toolkit& toolkit)
    : order_{toolkit.libraries,    job.source,
             source_text(job),     {"--gpu-architecture=" + job.arch},
             job.name_expressions, name_of(job.emit)} {
  const std::string name(base_name(job.source));
  request_.label = {"nvrtc", name, job.arch};
  request_.sources = {Source::of(name, order_.text)};

  const bool has_headers = !toolkit.include_folder.empty();
  const Place headers = has_headers ? roots_.add("toolkit", toolkit.include_folder, true) : Place();
  request_.arguments = {{"output", order_.emit, {}},
                        {"source folder", "", roots_.add("source", folder_of(job.source))},
                        // Plain NVRTC fails on them, so its requests must not meet these entries.
                        {"setting", "skip byte order marks", {}}};
  for (const std::string& expression : job.name_expressions) {
    request_.arguments.push_back({"name expression", expression, {}});
  }
  if (job.emit == Emit::ltoir) order_.options.emplace_back("-dlto");
  for (const std::string& define : job.defines) add_option("-D" + define);
  for (const std::string& folder : job.include_folders) add_include_folder("-I", folder);
  add_raw_options(job.options);
  note_relative_folders();
  if (has_headers) add_option("-I", headers);
  if (toolkit.has_cccl_folder) add_option("-I", {headers.root, headers.path + "/cccl"});
}

Label label_of(const NvrtcOrder& call) {
  std::string arch = "default";
  for (const std::string& option : call.options) {
    const std::string_view flag = without_dashes(option);
    const std::string_view value = flag.substr(flag.find_last_of("= ") + 1);
    const bool may_name_it =
        flag.starts_with("arch") || flag.starts_with("gpu-architecture") || value == option;
    if (may_name_it && (value.starts_with("sm_") || value.starts_with("compute_"))) arch = value;
  }
  return {
      "nvrtc",
      seems_generated(call.name) ? first_kernel_in(call.text) : std::string(base_name(call.name)),
      arch};
}

NvrtcCompilation::NvrtcCompilation(const NvrtcOrder& call) : order_(call) {
  request_.label = label_of(call);
  request_.sources = {Source::of(request_.label.name, call.text)};
  for (std::size_t i = 0; i < call.header_names.size(); ++i) {
    request_.sources.push_back(Source::of(call.header_names[i], call.header_texts[i]));
  }
  request_.arguments = {{"output", "all", {}},
                        {"source folder", "", roots_.add("source", folder_of(call.name))}};
  if (seems_generated(call.name)) {
    request_.arguments.push_back(
        {"source name", "", roots_.add_name("source name", base_name(call.name))});
  }
  for (const std::string& expression : call.name_expressions) {
    request_.arguments.push_back({"name expression", expression, {}});
  }
  order_.options.clear();
  add_raw_options(call.options);
  note_relative_folders();
  refuse_unmodelled_options();
}

void NvrtcCompilation::note_relative_folders() {
  searches_relative_folders_ =
      !order_.name.starts_with('/') ||
      std::any_of(request_.arguments.begin(), request_.arguments.end(), may_search_relative_folder);
}

void NvrtcCompilation::refuse_unmodelled_options() const {
  if (has_option({"time"})) throw Uncacheable(uncached::clock, "--time asks for timings");
  if (has_option({"pch", "create-pch", "use-pch"})) {
    throw Uncacheable(uncached::unsupported, "it uses precompiled headers");
  }
}

void NvrtcCompilation::add_option(const std::string& text, const Place& place) {
  request_.arguments.push_back({"option", text, place});
  order_.options.push_back(text + roots_.resolve(place));
}

void NvrtcCompilation::add_include_folder(const std::string& flag, const std::string& folder) {
  add_option(flag, roots_.add("include folder " + std::to_string(++include_folders_), folder,
                              order_.is_programs_own() && holds_nvidias_headers(folder)));
}

// An include folder that is spelled in some other way stays text, which only keeps it from moving.
void NvrtcCompilation::add_raw_options(const std::vector<std::string>& options) {
  bool folder_follows = false;
  for (const std::string& option : options) {
    const std::string start = option.substr(0, option.find('/'));
    const bool is_folder_flag = start == "-I" || start == "-I=" || start == "--include-path=";
    if (start != option && (is_folder_flag || (folder_follows && start.empty()))) {
      add_include_folder(start, option.substr(start.size()));
    } else {
      add_option(option);
    }
    folder_follows = option == "-I" || option == "--include-path";
  }
}

const Request& NvrtcCompilation::request(DigestMemo& memo) {
  request_.compiler_digest = libraries_.digest(memo);
  return request_;
}

Product NvrtcCompilation::run() {
  const auto start = std::chrono::steady_clock::now();
  const File log = File::in_memory("the log of file calls");
  const HelperRun worker = run_worker("nvrtc-worker", order_.encode(), log);
  const std::uint64_t milliseconds = milliseconds_since(start);
  try {
    reply_ = NvrtcReply::decode(worker.reply);
  } catch (const Damage&) {
    reply_ = {};
    reply_.failure = "NVRTC " + worker.ending;
  }
  if (reply_.failure.empty() && reply_.code.empty() && !order_.is_programs_own()) {
    reply_.failure = "NVRTC gives no " + order_.emit + " with these options";
  }
  observations_ = read_observations(log.contents());
  note_working_folder();
  worker_number_ = std::to_string(worker.process);
  printed_ = !worker.printed.empty();

  Product product;
  // What NVRTC prints belongs on the program's own streams.
  product.succeeded = reply_.failure.empty() && !(printed_ && order_.is_programs_own());
  product.milliseconds = milliseconds;
  for (const std::string& path : files_read(observations_)) {
    product.files_read.push_back(as_given(path));
  }
  if (product.succeeded) {
    if (!order_.is_programs_own())
      product.outputs.push_back({order_.emit, "", std::move(reply_.code)});
    for (std::size_t i = 0; i + 1 < reply_.answers.size(); i += 2) {
      product.outputs.push_back({reply_.answers[i], "", std::move(reply_.answers[i + 1])});
    }
    for (std::size_t i = 0; i < reply_.lowered_names.size(); ++i) {
      product.outputs.push_back(
          {lowered_name_role, order_.name_expressions.at(i), reply_.lowered_names[i]});
    }
  }
  if (!order_.is_programs_own() && (printed_ || !reply_.log.empty())) {
    product.outputs.push_back({log_role, "", reply_.log + worker.printed});
  }
  return product;
}

std::vector<Attachment> NvrtcCompilation::attachments() const {
  const std::vector<std::string> read = files_read(observations_);
  std::vector<std::string> words;
  for (const Root& root : roots_.all()) {
    // A source's folder is often a temporary one, and the toolkit is found anew.
    const bool was_read = std::any_of(read.begin(), read.end(),
                                      [&](const std::string& path) { return root.holds(path); });
    if (root.name.starts_with("include") || (root.name == "source" && was_read))
      words.insert(words.end(), {root.name, root.path});
  }
  if (order_.is_programs_own()) words.insert(words.end(), {"compiler", order_.libraries.front()});
  if (words.empty()) return {};
  return {{std::string(folders_attachment), Encoder().texts(words).take()}};
}

std::string NvrtcCompilation::hint() const { return nvrtc_hint(order_, reply_); }

bool NvrtcCompilation::has_option(std::initializer_list<std::string_view> starts) const {
  return std::any_of(order_.options.begin(), order_.options.end(), [&](std::string_view option) {
    return std::any_of(starts.begin(), starts.end(), [&](std::string_view start) {
      return without_dashes(option).starts_with(start);
    });
  });
}

// NVRTC 13.0 opens a relative path as it is; 13.2 puts the working folder before it. Its look for
// the built-in header shows which, and without that the second is the safe guess.
void NvrtcCompilation::note_working_folder() {
  seen_roots_ = roots_;
  const bool stays_relative =
      std::any_of(observations_.begin(), observations_.end(),
                  [](const Observation& seen) { return seen.name == builtin_header; });
  const auto folder = real_path(".");
  if (searches_relative_folders_ && !stays_relative && folder) {
    seen_roots_.add_working_folder(*folder == "/" ? "" : *folder);
  }
}

std::string NvrtcCompilation::as_given(const std::string& path) const {
  const std::vector<const Root*> holders = seen_roots_.holding(path);
  return holders.empty() ? path : roots_.resolve(holders.front()->place_of(path));
}

bool NvrtcCompilation::reads_own_source(const Product& product) const {
  return std::count(product.files_read.begin(), product.files_read.end(), order_.name) > 0;
}

void NvrtcCompilation::drop_noise(const Product& product, bool dates_matter) {
  const auto working = stamp_of(".");
  const auto beside_source = stamp_of(std::string(folder_of(order_.name)) + ".");
  const bool keep_source = dates_matter || reads_own_source(product);
  const std::string whole_name = real_path(".").value_or("") + "/" + order_.name;
  std::erase_if(observations_, [&](const Observation& seen) {
    // PWD matters only where the working folder does, and is measured with it.
    if (seen.access == Access::variable) return seen.name == "PWD" || is_about_worker(seen);
    if (seen.access != Access::probe) return false;
    return base_name(seen.name) == builtin_header || base_name(seen.name) == name_map ||
           (!keep_source && (seen.name == order_.name || seen.name == whole_name)) ||
           (working && seen.stamp.same_file(*working)) ||
           (beside_source && seen.stamp.same_file(*beside_source));
  });
}

std::vector<Input> NvrtcCompilation::inputs(const Product& product, DigestMemo& memo) {
  if (!reply_.blind_spot.empty()) throw Uncacheable(uncached::unobserved, reply_.blind_spot);
  if (printed_) throw Uncacheable(uncached::side_effect, "the compiler printed outside its log");
  refuse_unmodelled_options();
  libraries_.check_unchanged();

  Leaks leaks;
  // Line information holds the absolute path, size and date of each file.
  leaks.dates = keeps_line_information_ && contains(reply_.ptx, "\t.file\t");
  // A module with no external name of its own is named after the process. Two such files with equal
  // text must keep two names, or they would not link together.
  const bool has_own_name = has_option({"dc", "device-c", "rdc", "relocatable-device-code"}) &&
                            contains(reply_.ptx, "_" + worker_number_);
  // LTO-IR and OptiX-IR hold the paths too, compressed.
  const bool has_ir =
      std::any_of(product.outputs.begin(), product.outputs.end(), [](const Output& output) {
        return (output.role == "ltoir" || output.role == "optixir") && !output.bytes.empty();
      });
  leaks.all_paths = leaks.dates || has_own_name || has_ir || has_option({"G", "device-debug"});
  // Symbols with internal linkage hold the name, mangled. A file of that name may be an input too.
  leaks.names = contains(reply_.ptx, "_INTERNAL_") || contains(reply_.ptx, "_GLOBAL__N_") ||
                contains(reply_.ptx, "__nv_static_") || reads_own_source(product);
  leaks.shows = [&](std::string_view path) {
    return contains(reply_.ptx, as_byte_list(path)) || any_holds(product.outputs, path);
  };
  drop_noise(product, leaks.dates);
  return derive_inputs(observations_, request_, seen_roots_, leaks, memo);
}

}  // namespace gcache

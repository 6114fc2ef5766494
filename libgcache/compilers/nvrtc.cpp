#include "compilers/nvrtc.hpp"

#include <algorithm>
#include <chrono>

#include "base/process.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc_hints.hpp"
#include "observe/derive.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_source_bytes = 128 << 20;

std::string source_text(const CompileJob& job) {
  std::string text = job.text ? *job.text : read_file(job.source, max_source_bytes);
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos) {
    throw Error(job.source + " holds NUL bytes, so it is binary or UTF-16; save it as UTF-8 text");
  }
  // NVRTC would see one line, and end it silently at the first comment.
  if (text.find('\r') != std::string::npos && text.find('\n') == std::string::npos) {
    throw Error(job.source + " has lines that end in CR alone; save it with LF or CRLF");
  }
  return text;
}

bool is_flag(std::string_view option, std::string_view name) {
  return option.starts_with(name) &&
         (option.size() == name.size() || option[name.size()] == '=' || option[name.size()] == ' ');
}

// A string constant, as PTX writes it.
std::string as_byte_list(std::string_view text) {
  std::vector<std::string> numbers;
  for (const char byte : text) numbers.push_back(std::to_string(static_cast<unsigned char>(byte)));
  return join(numbers, ", ");
}

}  // namespace

std::string name_of(Emit emit) {
  if (emit == Emit::cubin) return "cubin";
  return emit == Emit::ptx ? "ptx" : "ltoir";
}

void check_arch(std::string_view arch) {
  std::string_view number = arch.substr(arch.find('_') + 1);
  if (number.ends_with('a') || number.ends_with('f')) number.remove_suffix(1);
  if (!(arch.starts_with("compute_") || arch.starts_with("sm_")) || !parse_number(number)) {
    throw_usage("'" + printable(arch) + "' is not an architecture; write one like sm_90");
  }
}

void check_job(const CompileJob& job) {
  check_arch(job.arch);
  // NVRTC would take the next option for the value.
  if (std::count(job.defines.begin(), job.defines.end(), "") > 0) throw_usage("a -D is empty");
  if (std::count(job.include_folders.begin(), job.include_folders.end(), "") > 0) {
    throw_usage("an -I is empty; write . for the working folder");
  }
  if (job.arch.starts_with("compute_") && job.emit == Emit::cubin) {
    throw_usage(job.arch + " is a virtual architecture and has no cubin; use sm" +
                job.arch.substr(job.arch.find('_')) + ", or --emit ptx");
  }
  for (const std::string& option : job.options) {
    if (is_flag(option, "-arch") || is_flag(option, "--gpu-architecture")) {
      throw_usage("'" + option + "' cannot be an NVRTC option here; name it with --arch");
    }
  }
  if (base_name(job.source).empty()) {
    throw_usage("'" + job.source + "' does not name a source file");
  }
}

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
  if (has_headers) add_option("-I", headers);
  if (toolkit.has_cccl_folder) add_option("-I", {headers.root, headers.path + "/cccl"});
}

void NvrtcCompilation::add_option(const std::string& text, const Place& place) {
  request_.arguments.push_back({"option", text, place});
  order_.options.push_back(text + roots_.resolve(place));
}

void NvrtcCompilation::add_include_folder(const std::string& flag, const std::string& folder) {
  add_option(flag, roots_.add("include folder " + std::to_string(++include_folders_), folder));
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
  Sha256 identity;
  library_stamps_.clear();
  for (const std::string& library : order_.libraries) {
    const auto stamp = stamp_of(library);
    const auto digest = stamp && stamp->is_file() ? memo.digest(library, *stamp) : std::nullopt;
    if (!stamp || !digest) throw Error(library + " cannot be read, or is being replaced");
    library_stamps_.push_back(*stamp);
    identity.add(view(*digest));
  }
  request_.compiler_digest = identity.finish();
  return request_;
}

Product NvrtcCompilation::run() {
  const auto start = std::chrono::steady_clock::now();
  const File log = File::in_memory("the log of file calls");
  // A preloaded library would come ahead of the hooks, and could answer calls without them.
  const HelperRun worker =
      run_helper(find_helper("nvrtc-worker"), order_.encode(), log, {"LD_PRELOAD"});
  const auto elapsed = std::chrono::steady_clock::now() - start;
  try {
    reply_ = NvrtcReply::decode(worker.reply);
  } catch (const Damage&) {
    reply_ = {};
    reply_.failure = "NVRTC " + worker.ending;
  }
  if (reply_.failure.empty() && reply_.code.empty()) {
    reply_.failure = "NVRTC gives no " + order_.emit + " with these options";
  }
  observations_ = read_observations(log.contents());
  worker_number_ = std::to_string(worker.process);
  printed_ = !worker.printed.empty();

  Product product;
  product.succeeded = reply_.failure.empty();
  product.milliseconds =
      static_cast<std::uint64_t>(std::chrono::ceil<std::chrono::milliseconds>(elapsed).count());
  product.files_read = files_read(observations_);
  if (product.succeeded) {
    product.outputs.push_back({order_.emit, "", std::move(reply_.code)});
    for (std::size_t i = 0; i < reply_.lowered_names.size(); ++i) {
      product.outputs.push_back(
          {lowered_name_role, order_.name_expressions.at(i), reply_.lowered_names[i]});
    }
  }
  if (printed_ || !reply_.log.empty()) {
    product.outputs.push_back({log_role, "", reply_.log + worker.printed});
  }
  return product;
}

std::string NvrtcCompilation::hint() const { return nvrtc_hint(order_, reply_); }

bool NvrtcCompilation::has_option(std::initializer_list<std::string_view> starts) const {
  return std::any_of(order_.options.begin(), order_.options.end(), [&](std::string_view option) {
    option.remove_prefix(std::min(option.size(), option.find_first_not_of("- ")));
    return std::any_of(starts.begin(), starts.end(),
                       [&](std::string_view start) { return option.starts_with(start); });
  });
}

void NvrtcCompilation::drop_noise(bool keep_source) {
  const auto working = stamp_of(".");
  const auto beside_source = stamp_of(std::string(folder_of(order_.name)) + ".");
  std::erase_if(observations_, [&](const Observation& seen) {
    // PWD matters only where the working folder does, and is measured with it.
    if (seen.access == Access::variable) {
      return seen.name == "PWD" || seen.name == "CUDA_CACHE_DISABLE";
    }
    if (seen.access != Access::probe) return false;
    // NVRTC looks for its in-memory files on disk, but does not read what it finds.
    return seen.name == "__nv_nvrtc_builtin_header.h" || seen.name == "__nv_name_map" ||
           (seen.name == order_.name && !keep_source) ||
           (working && seen.stamp.same_file(*working)) ||
           (beside_source && seen.stamp.same_file(*beside_source));
  });
}

std::vector<Input> NvrtcCompilation::inputs(const Product& product, DigestMemo& memo) {
  if (!reply_.blind_spot.empty()) throw Uncacheable(uncached::unobserved, reply_.blind_spot);
  if (printed_) throw Uncacheable(uncached::side_effect, "the compiler printed outside its log");
  if (has_option({"time"})) throw Uncacheable(uncached::clock, "--time asks for timings");
  if (has_option({"pch", "create-pch", "use-pch"})) {
    throw Uncacheable(uncached::unsupported, "it uses precompiled headers");
  }
  for (std::size_t i = 0; i < library_stamps_.size(); ++i) {
    if (stamp_of(order_.libraries[i]) != library_stamps_[i]) {
      throw Uncacheable(uncached::input_changed, order_.libraries[i]);
    }
  }

  Leaks leaks;
  // Line information holds the absolute path, size and date of each file.
  leaks.dates = contains(reply_.ptx, "\t.file\t");
  // A module with no external name of its own is named after the process. Two such files with equal
  // text must keep two names, or they would not link together.
  const bool has_own_name = has_option({"dc", "device-c", "rdc", "relocatable-device-code"}) &&
                            contains(reply_.ptx, "_" + worker_number_);
  // LTO-IR holds the paths too, compressed.
  leaks.all_paths =
      leaks.dates || has_own_name || order_.emit == "ltoir" || has_option({"G", "device-debug"});
  leaks.shows = [&](std::string_view path) {
    return contains(reply_.ptx, as_byte_list(path)) ||
           std::any_of(product.outputs.begin(), product.outputs.end(),
                       [&](const Output& output) { return contains(output.bytes, path); });
  };
  const std::vector<std::string>& read = product.files_read;
  drop_noise(leaks.dates || std::binary_search(read.begin(), read.end(), order_.name));
  return derive_inputs(observations_, request_, roots_, leaks, memo);
}

}  // namespace gcache

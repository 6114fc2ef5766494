#include "compilers/replay/replay.hpp"

#include <algorithm>
#include <span>

#include "base/atomic_file.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "compilers/nvrtc.hpp"
#include "compilers/ptxas.hpp"
#include "compilers/replay/safe_options.hpp"
#include "ptx/rewrite.hpp"

namespace gcache {
namespace {

Toolkit compiler_of(const Entry& entry, const ReplayTools& tools, DigestMemo& memo) {
  const Request& request = entry.request;
  const std::string& name = request.label.compiler;
  if (!is_any_of(name, {"nvrtc", "ptxas"}))
    throw Error("only compiles of NVRTC and ptxas are repeated");
  if (std::count(request.arguments.begin(), request.arguments.end(),
                 Argument{"setting", ptx::rewriter_version, {}}) > 0) {
    throw Error(
        "compiles with cache modes or of .ptx sources by `gcache compile` are not repeated");
  }
  if (request.sources.empty() || std::any_of(request.sources.begin(), request.sources.end(),
                                             [](const Source& source) { return !source.text; })) {
    throw Error("it was saved without its sources");
  }
  if (!starts_with_any(request.label.archs, {"sm_", "compute_"}))
    throw Error("it names no architecture");
  Toolkit compiler = tools.toolkit;
  for (const std::vector<std::string>& files : name == "nvrtc" ? tools.nvrtcs : tools.ptxases) {
    compiler.libraries = files;
    if (CompilerFiles(files).digest(memo) == request.compiler_digest) return compiler;
  }
  const std::string path = printable(hints_of(entry)["compiler"]);
  throw Error("it was made by another build of " + name +
              (path.empty() ? "" : ", then at " + path) + "; name that with --with");
}

}  // namespace

ReplayTools::ReplayTools(Toolkit own, const std::vector<std::string>& more_compilers,
                         const std::vector<std::string>& more_folders)
    : toolkit(std::move(own)), nvrtcs{toolkit.libraries} {
  for (const std::string& path : more_compilers) {
    const auto real = real_path(path);
    if (!real) throw_errno("find", path);
    const std::string_view name = base_name(path);
    if (name.starts_with("ptxas")) {
      ptxases.push_back({*real});
    } else if (const std::size_t version = base_name(*real).find(".so.");
               name.starts_with("libnvrtc") && version != std::string_view::npos) {
      nvrtcs.push_back(nvrtc_and_builtins(
          *real, std::string(identifier_at_start_of(base_name(*real).substr(version + 4)))));
    } else {
      throw_usage(path + " is neither a ptxas nor a libnvrtc.so");
    }
  }
  try {
    ptxases.push_back({program_of(toolkit, "ptxas")});
  } catch (const Error&) {
    // Only ptxas's entries need one, and they say so.
  }
  for (const std::string& folder : more_folders) {
    const auto real = real_path(folder);
    if (!real) throw_errno("find", folder);
    folders.push_back(*real);
  }
  folders.insert(folders.end(),
                 {toolkit.include_folder, toolkit.include_folder + "/cccl", absolute_path("")});
}

std::string arch_in_place_of(const std::string& recorded, const std::string& target) {
  return recorded.starts_with("compute_") ? "compute" + target.substr(target.find('_')) : target;
}

Replay::Replay(const Entry& recorded, const std::string& arch, const ReplayTools& tools,
               DigestMemo& memo)
    : recorded_(recorded.request),
      memo_(memo),
      compiler_(compiler_of(recorded, tools, memo)),
      surroundings_(recorded, tools.folders, tools.toolkit.include_folder, scratch_.path(), memo) {
  // If the old architecture gives the old key, the new one gives the key that the program will ask
  // for.
  if (compilation_for(recorded_.label.archs)->request(memo).key() != recorded_.key()) {
    throw Error(
        "its request cannot be made again as it was; its include folders may lie otherwise here");
  }
  compilation_ = compilation_for(arch);
  request_ = compilation_->request(memo);
}

Entry Replay::run() {
  const Product product = compilation_->run();
  // Messages can quote what was read.
  if (!surroundings_.are_all_known(product.files_read) && !product.succeeded)
    throw Error("it did not compile, and read files that are not recorded");
  if (!product.succeeded) {
    std::string log;
    for (const Output& output : product.outputs) log += output.bytes;
    throw Error("it did not compile: " +
                printable(log.substr(0, std::min<std::size_t>(log.find('\n'), 300))));
  }
  Entry made = entry_of(*compilation_, request_, product, memo_);
  surroundings_.vet(made, compilation_->roots());
  return made;
}

std::vector<std::string> Replay::words_of(std::string_view role) {
  std::vector<std::string> words;
  for (const Argument& argument : recorded_.arguments) {
    if (argument.role == role)
      words.push_back(argument.text + surroundings_.path_of(argument.place));
  }
  return words;
}

std::vector<std::string> Replay::with_arch(std::vector<std::string> options,
                                           const std::string& arch) const {
  for (std::string& option : options) {
    const std::size_t value = option.find_last_of("= ") + 1;
    if (option.substr(value) == recorded_.label.archs)
      option.replace(value, std::string::npos, arch);
  }
  return options;
}

std::unique_ptr<Compilation> Replay::compilation_for(const std::string& arch) {
  if (recorded_.label.compiler == "ptxas") return ptxas_run(arch);
  check_nvrtc_options(words_of("option"));
  return words_of("output") == std::vector<std::string>{"all"} ? programs_call(arch)
                                                               : job_of_ours(arch);
}

std::unique_ptr<Compilation> Replay::programs_call(const std::string& arch) {
  const std::vector<std::string> generated = words_of("source name");
  NvrtcOrder order{compiler_.libraries,
                   join(words_of("source folder"), "") +
                       (generated.empty() ? recorded_.label.name : generated.front()),
                   *recorded_.sources.front().text,
                   with_arch(words_of("option"), arch),
                   words_of("name expression"),
                   ""};
  for (const Source& header : std::span(recorded_.sources).subspan(1)) {
    order.header_names.push_back(header.name);
    order.header_texts.push_back(*header.text);
  }
  return std::make_unique<NvrtcCompilation>(order);
}

std::unique_ptr<Compilation> Replay::job_of_ours(const std::string& arch) {
  CompileJob job;
  job.source = join(words_of("source folder"), "") + recorded_.label.name;
  job.text = recorded_.sources.front().text;
  job.arch = arch;
  for (const Emit emit : {Emit::ptx, Emit::ltoir}) {
    if (words_of("output") == std::vector{name_of(emit)}) job.emit = emit;
  }
  job.name_expressions = words_of("name expression");
  // They are recorded in this order, and the toolkit's folders last.
  for (const Argument& argument : recorded_.arguments) {
    if (argument.role != "option") continue;
    const std::string path = surroundings_.path_of(argument.place);
    if (job.options.empty() && argument.text == "-I" && !path.empty()) {
      job.include_folders.push_back(path);
    } else if (job.options.empty() && job.include_folders.empty() && argument.text.size() > 2 &&
               argument.text.starts_with("-D")) {
      job.defines.push_back(argument.text.substr(2));
    } else {
      job.options.push_back(argument.text + path);
    }
  }
  std::vector<std::string>& last = job.options.empty() ? job.include_folders : job.options;
  last.resize(last.size() -
              std::min<std::size_t>(last.size(), (compiler_.include_folder.empty() ? 0 : 1) +
                                                     (compiler_.has_cccl_folder ? 1 : 0)));
  check_job(job);
  return std::make_unique<NvrtcCompilation>(job, compiler_);
}

std::unique_ptr<Compilation> Replay::ptxas_run(const std::string& arch) {
  const std::string input = scratch_.path() + "/gcache-input.ptx";
  replace_file(input, *recorded_.sources.front().text);
  std::vector<std::string> words;
  std::size_t before_input = 0;
  for (const Argument& argument : recorded_.arguments) {
    if (argument.role == "option") words.push_back(argument.text);
    if (argument.role == "input") before_input = words.size();
  }
  const auto middle = words.begin() + static_cast<std::ptrdiff_t>(before_input);
  check_ptxas_options({words.begin(), middle});
  check_ptxas_options({middle, words.end()});
  words.insert(middle, input);
  words = with_arch(words, arch);
  words.insert(words.end(), {"-o", scratch_.path() + "/gcache-output.cubin"});
  return std::make_unique<PtxasCompilation>(
      PtxasCommand(compiler_.libraries.front(), std::move(words)));
}

}  // namespace gcache

#include "capture/ptx_log.hpp"

#include <set>

#include "base/atomic_file.hpp"
#include "base/codec.hpp"
#include "base/elf.hpp"
#include "base/text.hpp"

namespace gcache::capture {

std::string cubin_id(const char* image) { return to_hex(view(sha256({image, elf_size(image)}))); }

std::vector<std::string> code_options_in(const std::vector<std::string>& ptxas_args) {
  std::vector<std::string> options;
  for (auto arg = ptxas_args.begin(); arg != ptxas_args.end(); ++arg) {
    const std::string name = arg->substr(0, arg->find('='));
    if (is_any_of(*arg, {"-O0", "-O1", "-O2", "-O3"})) options.push_back(*arg);
    if (!is_any_of(name, {"-maxrregcount", "--maxrregcount", "-fmad", "--fmad", "-O", "--opt-level",
                          "-dlcm", "--def-load-cache", "-dscm", "--def-store-cache"}))
      continue;
    const std::string option =
        name == *arg && arg + 1 != ptxas_args.end() ? name + "=" + *++arg : *arg;
    const std::string value = option.substr(std::min(option.size(), name.size() + 1));
    if (!value.empty() && identifier_at_start_of(value) == value) options.push_back(option);
  }
  return options;
}

void log_ptx(const std::string& directory, const char* origin, std::string_view ptx,
             const std::vector<std::string>& ptxas_args, std::string_view cubin) {
  const bool is_cubin = cubin.size() >= sizeof(Elf64_Ehdr) && cubin.starts_with(ELFMAG) &&
                        elf_size(cubin.data()) <= cubin.size();
  Encoder out;
  out.text(origin).text(ptx.substr(0, ptx.find('\0'))).texts(code_options_in(ptxas_args));
  out.text(is_cubin ? cubin_id(cubin.data()) : "");
  const std::string path = path_in(directory, to_hex(view(sha256(out.bytes()))) + ".module");
  if (!stamp_of(path)) replace_file(path, out.take());
}

std::vector<LoggedPtx> read_ptx_log(const std::string& directory) {
  std::set<std::string> names;
  for_each_name(directory, [&](std::string_view name) {
    if (name.ends_with(".module")) names.emplace(name);
  });
  std::vector<LoggedPtx> modules;
  for (const std::string& name : names) {
    const std::string bytes = Blob::of_file(path_in(directory, name)).take();
    Decoder in(bytes);
    modules.push_back(
        {std::string(in.text()), std::string(in.text()), in.texts(), std::string(in.text())});
  }
  return modules;
}

}  // namespace gcache::capture

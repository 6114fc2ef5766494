#include "frameworks/bytecode.hpp"

#include "base/environment.hpp"
#include "base/text.hpp"

namespace gcache::frameworks {
namespace {

// The header has four 32-bit fields: a magic number, flags, the source's time, and its size.
constexpr std::size_t time_offset = 8;
constexpr std::size_t header_bytes = 16;

// Returns "a/m.py" for "a/m.cpython-312.pyc". Tools such as pytest write changed bytecode under
// other tags, and that is not carried.
std::optional<std::string> source_name_of(std::string_view bytecode) {
  constexpr std::string_view mark = ".cpython-";
  const std::size_t tag = bytecode.rfind(mark);
  const std::size_t end = bytecode.find_first_not_of("0123456789", tag + mark.size());
  if (tag == bytecode.npos || end == bytecode.npos ||
      !is_any_of(bytecode.substr(end), {".pyc", ".opt-1.pyc", ".opt-2.pyc"}))
    return std::nullopt;
  return std::string(bytecode.substr(0, tag)) + ".py";
}

std::optional<PythonModule> module_in(const std::string& directory,
                                      const std::string& item_name) try {
  const auto name = source_name_of(item_name);
  if (!name || contains("/" + *name, "/../")) return std::nullopt;
  const std::string path = path_in(directory, *name);
  const auto stamp = stamp_of(path);
  if (!stamp || !stamp->is_file()) return std::nullopt;
  const Digest digest = digest_of(Blob::of_file(path));
  if (stamp_of(path) != stamp) return std::nullopt;
  return PythonModule{
      item_name, path_in(directory, item_name).substr(1), {*name, digest, std::nullopt}, *stamp};
} catch (const Error&) {
  return std::nullopt;
}

std::string time_and_size(const Stamp& stamp) {
  return Encoder()
      .u32(static_cast<std::uint32_t>(stamp.modified / nanoseconds_per_second))
      .u32(static_cast<std::uint32_t>(stamp.size))
      .take();
}

void replace_header(Blob& bytecode, std::string fields) {
  bytecode =
      Blob::joined({bytecode.part(0, time_offset), std::move(fields), bytecode.part(header_bytes)});
}

}  // namespace

std::optional<PythonModule> PythonModule::of_item(const Environment::Python& python,
                                                  const std::string& item_name) {
  if (item_name.starts_with('/')) return module_in("", item_name);
  for (const std::string& directory : python.paths) {
    if (auto module = module_in(directory, item_name)) return module;
  }
  return std::nullopt;
}

std::optional<PythonModule> PythonModule::of_file(const Environment::Python& python,
                                                  const std::string& file_name) {
  const std::string path = "/" + file_name;
  // The longest one, as site-packages lies inside the standard library's directory.
  std::string nearest;
  for (const std::string& directory : python.paths) {
    const std::string start = path_in(directory, "");
    if (path.starts_with(start) && start.size() > nearest.size()) nearest = start;
  }
  auto module = nearest.empty() ? std::nullopt : of_item(python, path.substr(nearest.size()));
  // Another module of that name may come first on the path, and restoring would find that one.
  if (module && module->file_name == file_name) return module;
  // Generated modules are at another path in each run.
  const std::string temporary = path_in(system_temporary_directory(), "");
  if (path.starts_with(temporary + "tmp") || path.starts_with(temporary + "gcache-"))
    return std::nullopt;
  return of_item(python, path);
}

bool PythonModule::remove_time(Blob& bytecode, const Stamp& written) const {
  // The header's time has whole seconds, so it would miss an edit just after the import.
  const std::string no_flags(4, '\0');
  if (stamp.changed > written.modified ||
      bytecode.part(4, header_bytes - 4).take() != no_flags + time_and_size(stamp))
    return false;
  replace_header(bytecode, std::string(header_bytes - time_offset, '\0'));
  return true;
}

void PythonModule::add_time(Blob& bytecode) const {
  replace_header(bytecode, time_and_size(stamp));
}

}  // namespace gcache::frameworks

#include "frameworks/item.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/file_tree.hpp"
#include "base/text.hpp"
#include "cache/limits.hpp"
#include "frameworks/file_checks.hpp"
#include "frameworks/format.hpp"

namespace gcache::frameworks {
namespace {

constexpr std::size_t max_depth = 32;
constexpr std::size_t max_found_files = 200'000;
constexpr std::string_view temporary_prefix = ".gcache-";

std::optional<Stamp> own_stamp_of(const std::string& path) {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0 ? std::optional(Stamp::of(status)) : std::nullopt;
}

bool is_plain_relative_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, '/');
  return path.size() <= limits::label_text_bytes && parts.size() <= max_depth &&
         path.find('\0') == path.npos && std::ranges::none_of(parts, [](std::string_view part) {
           return is_any_of(part, {"", ".", ".."});
         });
}

struct ItemFinder {
  // `unit` is the path of the enclosing unit, if there is one.
  void visit(const std::string& path, std::optional<std::string> unit) {
    const Role role = framework.role_of(path);
    if (role == Role::ignored || base_name(path).starts_with(temporary_prefix) ||
        (!path.empty() && !is_plain_relative_path(path)))
      return;
    const std::string whole = path_in(directory, path);
    const auto stamp = own_stamp_of(whole);
    if (stamp && stamp->is_directory() && access(whole.c_str(), R_OK | X_OK) == 0) {
      if (!unit && role == Role::unit) unit = path;
      for_each_name(whole, [&](std::string_view name) { visit(path_in(path, name), unit); });
    } else if (stamp && stamp->is_file()) {
      if (++count > max_found_files) throw Error(directory + " has over 200,000 files");
      ItemFiles& item = items[!unit ? path : unit->empty() ? format::whole_directory : *unit];
      const std::string inside = !unit ? "" : unit->empty() ? path : path.substr(unit->size() + 1);
      if (role == Role::bookkeeping) return item.bookkeeping.push_back(inside);
      item.files[inside] = *stamp;
    }
  }

  const Framework& framework;
  const std::string& directory;
  std::map<std::string, ItemFiles> items = {};
  std::size_t count = 0;
};

// Triton lists the files of a kernel by absolute path in a group file, and trusts that list even if
// some are missing. This puts each path into `directory`. Returns the files that it names.
std::vector<std::string> relocate_group(Blob& bytes, const std::string& directory) try {
  nlohmann::ordered_json group =
      nlohmann::ordered_json::parse(bytes.text(), [](int depth, auto, auto&) {
        if (depth > 4) throw Error("a group file of Triton is nested too deeply");
        return true;
      });
  std::vector<std::string> names;
  for (auto& path : group.at("child_paths"))
    path = path_in(directory, names.emplace_back(base_name(path.get<std::string>())));
  // Python reads the file in the locale's encoding, so it has to be ASCII.
  bytes = group.dump(-1, ' ', true);
  return names;
} catch (const nlohmann::json::exception& error) {
  throw Error(std::string("a group file of Triton cannot be rewritten: ") + error.what());
}

// Opens a directory below `parent`, and creates what is missing. It follows no symbolic link.
File open_below(const File& parent, std::string_view path) {
  File current = File::duplicate(parent.descriptor(), parent.name());
  for (const std::string_view part : split(path, '/')) {
    if (part.empty()) continue;
    const std::string name(part);
    mkdirat(current.descriptor(), name.c_str(), 0777);
    File next = File::opened_by(path_in(current.name(), name), [&] {
      return openat(current.descriptor(), name.c_str(),
                    O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    });
    if (!next) throw_errno("use the directory", next.name());
    current = std::move(next);
  }
  return current;
}

// Does nothing if the file exists. A link, unlike a rename, never replaces one.
void create_file(const File& root, const std::string& path, const Output& output) {
  const File parent = open_below(root, directory_of(path));
  const int at = parent.descriptor();
  const std::string name(base_name(path));
  const std::string temporary = std::string(temporary_prefix) + random_name();
  File file = File::opened_by(path_in(root.name(), path), [&] {
    return openat(at, temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  output.role == format::executable ? 0777 : 0666);
  });
  if (!file) throw_errno("write", file.name());
  try {
    output.bytes.send(file.writer());
    file.close();
    // NFS has no RENAME_NOREPLACE, and some other file systems have no links.
    if (renameat2(at, temporary.c_str(), at, name.c_str(), RENAME_NOREPLACE) == 0) return;
    if (errno != EEXIST && linkat(at, temporary.c_str(), at, name.c_str(), 0) != 0 &&
        errno != EEXIST)
      throw_errno("write", file.name());
  } catch (const std::exception&) {
    unlinkat(at, temporary.c_str(), 0);
    throw;
  }
  unlinkat(at, temporary.c_str(), 0);
}

}  // namespace

std::map<std::string, ItemFiles> find_items(const Framework& framework,
                                            const std::string& directory) {
  ItemFinder finder{framework, directory};
  finder.visit("", std::nullopt);
  std::erase_if(finder.items, [](const auto& item) { return item.second.files.empty(); });
  return std::move(finder.items);
}

std::string path_of(const std::string& directory, const std::string& item,
                    const std::string& file) {
  const std::string start = item == format::whole_directory ? directory : path_in(directory, item);
  return file.empty() ? start : path_in(start, file);
}

std::optional<std::vector<Output>> read_item(const std::string& directory, const std::string& name,
                                             const ItemFiles& item) {
  std::vector<std::string> names;
  names.reserve(item.files.size());
  for (const auto& [file, stamp] : item.files) names.push_back(file);
  names.insert(names.end(), item.bookkeeping.begin(), item.bookkeeping.end());
  std::vector<Output> outputs;
  bool is_triton_kernel = false;
  bool has_group = false;
  for (const std::string& file : names) {
    const std::string path = path_of(directory, name, file);
    File opened = File::try_open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    if (!opened && is_resource_error(errno)) throw_errno("read", path);
    if (!opened) return std::nullopt;
    const char* role = (opened.stamp().mode & S_IXUSR) != 0 ? format::executable : format::file;
    Output& output = outputs.emplace_back(Output{role, file, Blob::of_file(std::move(opened))});
    if (!is_whole_file(base_name(path), output.bytes)) return std::nullopt;
    is_triton_kernel = is_triton_kernel || ends_with_any(file, {".source", ".ttir"});
    if (!file.starts_with("__grp__")) continue;
    has_group = true;
    output.role = format::triton_group;
    for (const std::string& child : relocate_group(output.bytes, "")) {
      if (!item.files.contains(child)) return std::nullopt;
    }
  }
  for (const auto& [file, stamp] : item.files) {
    if (own_stamp_of(path_of(directory, name, file)) != stamp) return std::nullopt;
  }
  return is_triton_kernel && !has_group ? std::nullopt : std::optional(std::move(outputs));
}

void write_item(const std::string& directory, const std::string& name,
                const std::vector<Output>& outputs) {
  const bool is_whole = name == format::whole_directory;
  const bool is_file = !is_whole && outputs.size() == 1 && outputs.front().name.empty();
  const auto is_safe = [](const Output& output) { return is_plain_relative_path(output.name); };
  if ((!is_whole && !is_plain_relative_path(name)) ||
      (!is_file && !std::ranges::all_of(outputs, is_safe)))
    throw Error("the item " + printable(name) + " has a name that is no plain relative path");
  const std::string target = path_of(directory, name, "");
  bool is_there = !is_whole && own_stamp_of(target);
  if (is_whole) for_each_name(directory, [&](std::string_view) { is_there = true; });
  if (is_there) return;

  make_directories(directory);
  const File root = File::open(directory, O_PATH | O_DIRECTORY);
  if (is_file) return create_file(root, name, outputs.front());
  const auto fill = [&](const File& into) {
    for (Output output : outputs) {
      if (output.role == format::triton_group) relocate_group(output.bytes, target);
      create_file(into, output.name, output);
    }
  };
  if (is_whole) return fill(root);
  const File parent = open_below(root, directory_of(name));
  const std::string temporary = std::string(temporary_prefix) + random_name();
  const auto discard = [&] { remove_tree(path_in(parent.name(), temporary)); };
  try {
    fill(open_below(parent, temporary));
  } catch (const std::exception&) {
    discard();
    throw;
  }
  // It fails if another process was quicker, and then its item is as good.
  if (renameat(parent.descriptor(), temporary.c_str(), parent.descriptor(),
               std::string(base_name(name)).c_str()) != 0)
    discard();
}

}  // namespace gcache::frameworks

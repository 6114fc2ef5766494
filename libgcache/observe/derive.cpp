// The hooks log a stamp for each file, not its bytes. Digests are taken here, after the compile,
// and count only if every file then still has the stamp that the compiler saw.
//
// An entry leaves the paths of its roots out so that it can move. That is sound only if the compile
// would do the same under other paths; where it might not, the root is pinned: its path becomes one
// more input.
#include "observe/derive.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/compilation.hpp"
#include "cache/inspector.hpp"
#include "observe/mentions.hpp"

namespace gcache {
namespace {

constexpr std::uint64_t max_scanned_bytes = 1 << 30;

void check_observable(const Observation& seen) {
  if (seen.access == Access::write) {
    throw Uncacheable(uncached::side_effect, "the compiler wrote " + seen.name);
  }
  if (seen.access > Access::write) {
    throw Uncacheable(uncached::unobserved, "the compiler called " + seen.name);
  }
  const bool no_link = seen.access == Access::link && seen.error == EINVAL;
  if (seen.error != 0 && !means_absent(seen.error) && !no_link) {
    throw Uncacheable(uncached::unobserved, seen.name + ": " + describe_errno(seen.error));
  }
  if (seen.access == Access::read && seen.error == 0 && !seen.stamp.is_file() &&
      !seen.stamp.is_folder()) {
    throw Uncacheable(uncached::unobserved, seen.name + " is not a regular file");
  }
}

// A second write within the same tick of the file system's clock leaves the stamp as it is.
bool was_being_written(const Observation& seen) {
  constexpr std::int64_t coarse_tick = 2 * nanoseconds_per_second;
  const std::int64_t tick = seen.stamp.changed % nanoseconds_per_second == 0 ? coarse_tick : 0;
  const bool from_another_clock = seen.stamp.changed > now_nanoseconds() + coarse_tick;
  return seen.stamp.changed >= seen.time - tick && !from_another_clock;
}

bool still_stands(const Observation& seen) {
  if (seen.access == Access::variable) return true;
  struct stat status = {};
  const auto examine = seen.access == Access::link ? lstat : stat;
  const bool present = examine(seen.name.c_str(), &status) == 0;
  // opendir also says ENOTDIR of a file that is there.
  if (seen.access == Access::listing && seen.error != 0) return !S_ISDIR(status.st_mode);
  if (!present || means_absent(seen.error)) return !present && means_absent(seen.error);
  if (seen.stamp.mode == 0) return true;
  if (seen.stamp.is_folder()) return S_ISDIR(status.st_mode);
  return Stamp::of(status) == seen.stamp && !(seen.read_a_file() && was_being_written(seen));
}

Mentions scan_inputs(const std::vector<Observation>& observations, const Request& request,
                     const Roots& roots, const Leaks& leaks) {
  Mentions mentions(roots, !leaks.shows_file_macro);
  for (const Source& source : request.sources) {
    mentions.scan(source.text ? std::string_view(*source.text) : "", source.name, false);
  }
  for (const Argument& argument : request.arguments) {
    // The slash is for an argument that ends in a folder. One under a root leads nowhere else.
    const std::string path = argument.place.root.empty() ? argument.place.path + "/" : "";
    mentions.scan(argument.text + path, "the " + argument.role, false);
  }
  for (const Observation& seen : observations) {
    const char* value = seen.access == Access::variable ? std::getenv(seen.name.c_str()) : nullptr;
    if (value != nullptr) mentions.scan(value, seen.name, false);
  }
  for (const std::string& path : files_read(observations)) {
    std::string text;
    try {
      // A compiler's own code knows all the words that are looked for.
      if (starts_with_any(File::open(path, O_RDONLY | O_NONBLOCK).read_at(0, 8),
                          {"\177ELF", "!<arch>"}))
        continue;
      text = read_file(path, max_scanned_bytes);
    } catch (const Error& error) {
      throw Uncacheable(uncached::unobserved, error.what());
    }
    const bool is_systems =
        leaks.follows_only_given_paths && path.starts_with('/') && roots.holding(path).empty();
    mentions.scan(text, path, is_vendors(roots, path), is_systems);
  }
  return mentions;
}

class InputList {
 public:
  InputList(const Roots& roots, const Mentions& mentions, const Leaks& leaks)
      : roots_(roots), mentions_(mentions), leaks_(leaks) {}

  void add(const Observation& seen, bool was_read) {
    switch (seen.access) {
      case Access::variable:
        inputs_.push_back({InputKind::variable, {"", seen.name}, {}});
        return;
      case Access::link:
        return add_path(InputKind::link, seen);
      case Access::real_path:
        return add_path(InputKind::real_path, seen);
      case Access::listing:
        return add_path(InputKind::listing, seen);
      default:
        add_path(was_read ? InputKind::file : InputKind::presence, seen);
        if (leaks_.dates && seen.stamp.is_file()) add_path(InputKind::date, seen);
    }
  }

  std::vector<Input> finish() {
    add_absent_paths();
    bool pin_working_folder = leaks_.all_paths;
    for (const Root& root : roots_.all()) {
      if (!must_pin(root)) continue;
      if (root.name.empty()) {
        pin_working_folder = true;
      } else {
        inputs_.push_back({InputKind::root_path, {root.name, ""}, {}});
      }
    }
    if (pin_working_folder) inputs_.push_back({InputKind::working_folder, {}, {}});
    normalize(inputs_);
    return std::move(inputs_);
  }

  // Whether the input stands for something that the compiler did not find.
  [[nodiscard]] bool must_be_absent(const Input& input) const {
    return input.kind == InputKind::presence && absent_paths_.contains(roots_.resolve(input.place));
  }

 private:
  [[nodiscard]] bool must_pin(const Root& root) const {
    if (root.is_name) {
      return leaks_.names || leaks_.all_paths || leaks_.shows(base_name(root.path)) ||
             mentions_.spells(root) || mentions_.uses_file_names();
    }
    if (mentions_.spells(root) || leaks_.shows(root.path + "/")) return true;
    if (root.vendor) return leaks_.all_paths && read_from_.contains(&root);
    // A path outside all roots may have been reached from one of them, by rules unknown here.
    // __FILE__ spells a path as it was given, so without the working folder.
    return leaks_.all_paths || strayed_ || (mentions_.uses_file_names() && !root.name.empty());
  }

  void add_path(InputKind kind, const Observation& seen) {
    const auto add_place = [&](Place place) {
      if (kind == InputKind::presence && seen.error != 0) {
        const std::string folder = first_missing_folder(place);
        absent_[{place.root, folder}].insert(place.path);
      } else {
        inputs_.push_back({kind, std::move(place), {}});
      }
    };
    const std::vector<const Root*> holders = roots_.holding(seen.name);
    if (holders.empty()) {
      strayed_ = strayed_ || (seen.name.starts_with('/') && !leaks_.follows_only_given_paths);
      add_place({"", seen.name});
    }
    // Of nested roots the innermost, and each around it that may have led here: on another machine
    // they need not be nested.
    for (const Root* root : holders) {
      if (!mentions_.leads(*root, *holders.front())) continue;
      add_place(root->place_of(seen.name));
      if (kind == InputKind::file) read_from_.insert(root);
    }
  }

  // Or the path itself, if all of its folders exist.
  std::string first_missing_folder(const Place& place) {
    for (std::size_t end = place.path.find('/', 1); end != std::string::npos;
         end = place.path.find('/', end + 1)) {
      const std::string folder = roots_.resolve({place.root, place.path.substr(0, end)});
      const auto [known, is_new] = folder_is_absent_.try_emplace(folder);
      if (is_new) known->second = !stamp_of(folder) && means_absent(errno);
      if (known->second) return place.path.substr(0, end);
    }
    return place.path;
  }

  // One absent folder can stand for hundreds of absent headers, at the price of a miss when it
  // appears without them. A few are cheap enough to name one by one.
  void add_absent_paths() {
    constexpr std::size_t few = 4;
    for (const auto& [folder, paths] : absent_) {
      for (const std::string& path : paths.size() > few ? std::set{folder.second} : paths) {
        inputs_.push_back({InputKind::presence, {folder.first, path}, {}});
        absent_paths_.insert(roots_.resolve(inputs_.back().place));
      }
    }
  }

  const Roots& roots_;
  const Mentions& mentions_;
  const Leaks& leaks_;
  std::vector<Input> inputs_;
  std::map<std::string, bool> folder_is_absent_;
  // By root and first missing folder.
  std::map<std::pair<std::string, std::string>, std::set<std::string>> absent_;
  std::set<std::string> absent_paths_;
  std::set<const Root*> read_from_;
  bool strayed_ = false;
};

}  // namespace

bool is_vendors(const Roots& roots, std::string_view path) {
  const auto holders = roots.holding(path);
  return !holders.empty() && holders.front()->vendor;
}

std::string as_byte_list(std::string_view text) {
  std::vector<std::string> numbers;
  for (const char byte : text) numbers.push_back(std::to_string(static_cast<unsigned char>(byte)));
  return join(numbers, ", ");
}

std::vector<Input> derive_inputs(const std::vector<Observation>& observations,
                                 const Request& request, const Roots& roots, const Leaks& leaks,
                                 DigestMemo& memo) {
  for (const Observation& seen : observations) check_observable(seen);

  const Mentions mentions = scan_inputs(observations, request, roots, leaks);
  const std::vector<std::string> read = files_read(observations);
  InputList list(roots, mentions, leaks);
  for (const Observation& seen : observations) {
    list.add(seen, std::binary_search(read.begin(), read.end(), seen.name));
  }
  std::vector<Input> inputs = list.finish();
  Inspector inspector(roots, memo);
  for (Input& input : inputs) {
    auto state = inspector.measure(input);
    if (!state) throw Uncacheable(uncached::unobserved, roots.resolve(input.place));
    if (*state != absent_state && list.must_be_absent(input)) {
      throw Uncacheable(uncached::input_changed, roots.resolve(input.place));
    }
    input.state = std::move(*state);
  }
  for (const Observation& seen : observations) {
    if (!still_stands(seen)) throw Uncacheable(uncached::input_changed, seen.name);
  }
  return inputs;
}

}  // namespace gcache

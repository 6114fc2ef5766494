// The operations of Cache that inspect the store or a .jkt file.
#include <set>

#include "api/state.hpp"
#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "compilers/format.hpp"
#include "jkt/transfer.hpp"

namespace gcache {
namespace {

EntryId complete_id(Storage& storage, const std::string& start) {
  std::vector<EntryId> matches;
  const auto entries = storage.list();
  for (const Summary& entry : *entries) {
    if (!start.empty() && to_hex(view(entry.id)).starts_with(start)) matches.push_back(entry.id);
  }
  if (matches.size() == 1) return matches[0];
  const std::string ids = "'" + printable(start) + "' in " + storage.name();
  throw Error(matches.empty() ? "no entry's id starts with " + ids + "; see `gcache list`"
                              : "several ids start with " + ids + "; give more digits");
}

// Turns text into a safe file name. Names in an entry may come from other people, so the result
// must neither escape its directory nor be a hidden file.
std::string plain_name(std::string_view text) {
  std::string name(text.substr(0, 80));
  for (char& character : name) {
    if (character == '/' || static_cast<unsigned char>(character) < ' ') character = '_';
  }
  return name.empty() || name[0] == '.' || name[0] == '-' ? "_" + name : name;
}

// Returns the contents of each file to extract, paired with the suffix of its name.
std::vector<std::pair<std::string, Blob>> parts_of(Entry entry) {
  std::vector<std::pair<std::string, Blob>> parts;
  std::string names;
  for (Output& output : entry.outputs) {
    const std::string& role = output.role;
    if (role == format::role::lowered_name) {
      names += output.name + "\t" + output.bytes.text() + "\n";
    } else if (!output.bytes.empty() && !role.ends_with(format::role::error_suffix)) {
      const bool known = is_any_of(
          role, {format::role::cubin, format::role::ptx, format::role::ltoir, format::role::log});
      parts.emplace_back(known ? role : plain_name(role) + ".bin", std::move(output.bytes));
    }
  }
  if (!names.empty()) parts.emplace_back("names.txt", std::move(names));
  for (Source& source : entry.request.sources) {
    if (source.text) parts.emplace_back("source.txt", std::move(*source.text));
  }
  return parts;
}

}  // namespace

EntryInfo info_of(const Summary& entry) {
  return {to_hex(view(entry.id)),
          entry.label.compiler,
          entry.label.name,
          split_archs(entry.label.archs),
          entry.size,
          static_cast<double>(entry.compile_milliseconds) / 1000};
}

std::vector<EntryInfo> Cache::list(const std::optional<std::string>& file) {
  std::vector<EntryInfo> listed = list_all(file);
  std::erase_if(listed,
                [](const EntryInfo& entry) { return entry.compiler.ends_with(stage_suffix); });
  return listed;
}

std::vector<EntryInfo> Cache::list_all(const std::optional<std::string>& file) {
  const auto entries = state_->storage(file)->list();
  std::vector<EntryInfo> listed;
  listed.reserve(entries->size());
  for (const Summary& entry : *entries) listed.push_back(info_of(entry));
  return listed;
}

Verified Cache::verify(const std::optional<std::string>& file) {
  const auto discarded = [&] { return file ? 0 : state_->store().discarded(); };
  const std::uint64_t discarded_before = discarded();
  Verified verified = jkt::verify(*state_->storage(file), state_->settings().on_progress);
  verified.damaged = discarded() - discarded_before;
  return verified;
}

std::vector<std::string> Cache::extract(const std::string& id, const std::string& directory,
                                        const std::optional<std::string>& file) {
  const auto storage = state_->storage(file);
  Entry entry;
  if (!jkt::with_entry(*storage, complete_id(*storage, id),
                       [&](EntryReader& reader) { entry = reader.read_all(); })) {
    throw Error("the entry " + id + " is damaged or gone; compile it again");
  }
  make_directories(directory);
  const Label label = entry.request.label;
  const std::string start =
      path_in(directory, plain_name(stem_of(label.name)) + "." + plain_name(label.archs) + ".");
  std::multiset<std::string> endings;
  std::vector<std::string> paths;
  for (const auto& [ending, bytes] : parts_of(std::move(entry))) {
    const std::size_t earlier = endings.count(ending);
    endings.insert(ending);
    std::string& path = paths.emplace_back(start);
    if (earlier > 0) path += std::to_string(earlier + 1) + ".";
    replace_file(path += ending, bytes);
  }
  return paths;
}

}  // namespace gcache

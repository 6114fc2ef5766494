// Looking inside a store or a file.
#include <set>

#include "api/state.hpp"
#include "base/atomic_file.hpp"
#include "base/text.hpp"
#include "cache/outcome.hpp"
#include "compilers/jit_calls.hpp"
#include "compilers/nvrtc.hpp"
#include "jkt/transfer.hpp"

namespace gcache {
namespace {

EntryId complete_id(Collection& collection, const std::string& start) {
  std::vector<EntryId> matches;
  const auto entries = collection.list();
  for (const Summary& entry : *entries) {
    if (!start.empty() && to_hex(view(entry.id)).starts_with(start)) matches.push_back(entry.id);
  }
  if (matches.size() == 1) return matches[0];
  const std::string ids = "'" + printable(start) + "' in " + collection.name();
  throw Error(matches.empty() ? "no entry's id starts with " + ids + "; see `gcache list`"
                              : "several ids start with " + ids + "; give more digits");
}

// The names in an entry come from other people. This one stays inside its folder, and in sight.
std::string plain_name(std::string_view text) {
  std::string name(text.substr(0, 80));
  for (char& character : name) {
    if (character == '/' || static_cast<unsigned char>(character) < ' ') character = '_';
  }
  return name.empty() || name[0] == '.' || name[0] == '-' ? "_" + name : name;
}

// Each with the end of its file name.
std::vector<std::pair<std::string, std::string>> parts_of(Entry entry) {
  std::vector<std::pair<std::string, std::string>> parts;
  std::string names;
  for (Output& output : entry.outputs) {
    const std::string& role = output.role;
    if (role == lowered_name_role) {
      names += output.name + "\t" + output.bytes + "\n";
    } else if (!output.bytes.empty() && !role.ends_with(refusal_mark)) {
      const bool known = role == "cubin" || role == "ptx" || role == "ltoir" || role == log_role;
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
  const auto entries = state_->collection(file)->list();
  std::vector<EntryInfo> listed;
  listed.reserve(entries->size());
  for (const Summary& entry : *entries) listed.push_back(info_of(entry));
  return listed;
}

Verified Cache::verify(const std::optional<std::string>& file) {
  const auto healed = [&] { return file ? 0 : state_->store().healed(); };
  const std::uint64_t healed_before = healed();
  Verified verified = jkt::verify(*state_->collection(file), state_->settings().on_progress);
  verified.damaged = healed() - healed_before;
  return verified;
}

std::vector<std::string> Cache::extract(const std::string& id, const std::string& folder,
                                        const std::optional<std::string>& file) {
  const auto collection = state_->collection(file);
  Entry entry;
  if (!jkt::with_entry(*collection, complete_id(*collection, id),
                       [&](EntryReader& reader) { entry = reader.read_all(); })) {
    throw Error("the entry " + id + " is damaged or gone; compile it again");
  }
  make_folders(folder);
  const Label label = entry.request.label;
  const std::string start = folder + (folder.ends_with('/') ? "" : "/") +
                            plain_name(stem_of(label.name)) + "." + plain_name(label.archs) + ".";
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

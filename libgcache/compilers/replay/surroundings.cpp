#include "compilers/replay/surroundings.hpp"

#include <algorithm>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cache/limits.hpp"

namespace gcache {
namespace {

// Of a file's state.
std::pair<std::uint64_t, Digest> size_and_digest(std::string_view state) {
  Decoder in(state);
  const std::uint64_t size = in.number();
  return {size, in.array<sizeof(Digest)>()};
}

bool has_recorded_bytes(const std::string& path, const Input& input, DigestMemo& memo) {
  const auto [size, digest] = size_and_digest(input.state);
  const auto stamp = stamp_of(path);
  return stamp && stamp->is_file() && stamp->size == size && memo.digest(path, *stamp) == digest;
}

bool is_same(const Input& a, const Input& b) {
  if (a.kind != b.kind || a.place != b.place) return false;
  return a.kind == InputKind::file ? size_and_digest(a.state) == size_and_digest(b.state)
                                   : a.state == b.state;
}

std::string complaint_about(const Input& input, const std::string& path) {
  switch (input.kind) {
    case InputKind::variable:
      return "the environment variable " + path + " is not as it was";
    case InputKind::working_folder:
      return "its code holds the working folder, so retarget it where it was recorded";
    case InputKind::root_path:
      return "its code holds a path that is not the same here";
    case InputKind::date:
      return "its code holds the date of " + path + ", which is not as recorded";
    default:
      return "it read " + path + ", which is neither a recorded input nor a header of the toolkit";
  }
}

}  // namespace

std::map<std::string, std::string> hints_of(const Entry& entry) {
  std::map<std::string, std::string> hints;
  for (const Attachment& attachment : entry.attachments) {
    if (attachment.name != folders_attachment) continue;
    const std::vector<std::string> words =
        Decoder(attachment.bytes).texts(limits::list_items, "the number of folders");
    for (std::size_t i = 0; i + 1 < words.size(); i += 2) hints[words[i]] = words[i + 1];
  }
  return hints;
}

Surroundings::Surroundings(const Entry& recorded, const std::vector<std::string>& folders,
                           std::string toolkit_headers, std::string scratch, DigestMemo& memo)
    : hints_(hints_of(recorded)),
      toolkit_headers_(std::move(toolkit_headers)),
      scratch_(std::move(scratch)) {
  hints_["toolkit"] = toolkit_headers_;
  std::set<std::string> holders;
  for (InputCursor cursor(recorded.inputs); const Input* input = cursor.next();) {
    inputs_.push_back(*input);
    if (input->kind == InputKind::root_path) roots_[input->place.root] = input->state;
    if (input->kind == InputKind::file) holders.insert(input->place.root);
  }
  for (const std::string& root : holders) roots_[root] = locate(root, folders, memo);
}

std::string Surroundings::locate(const std::string& root, const std::vector<std::string>& folders,
                                 DigestMemo& memo) {
  std::vector<std::string> candidates = folders;
  if (hints_.contains(root)) candidates.insert(candidates.begin(), hints_[root]);
  if (roots_.contains(root)) candidates = {roots_[root]};
  std::string first_lacking;
  for (const std::string& folder : candidates) {
    const auto lacking = std::find_if(inputs_.begin(), inputs_.end(), [&](const Input& input) {
      return input.kind == InputKind::file && input.place.root == root &&
             !has_recorded_bytes(folder + input.place.path, input, memo);
    });
    if (lacking == inputs_.end()) return folder;
    if (first_lacking.empty()) first_lacking = folder + lacking->place.path;
  }
  throw Error(
      printable(first_lacking) + " is absent, or not as recorded" +
      (candidates.size() > 1 ? "; if its include folder has moved, name that with -I" : ""));
}

std::string Surroundings::path_of(const Place& place) {
  if (!roots_.contains(place.root)) {
    const auto hint = hints_.find(place.root);
    std::string stand_in = scratch_ + "/" + std::to_string(roots_.size());
    make_folders(stand_in);
    roots_[place.root] = place.root == "source name"                      ? "tmpgcache.cu"
                         : hint != hints_.end() && stamp_of(hint->second) ? hint->second
                                                                          : stand_in;
  }
  return roots_[place.root] + place.path;
}

bool Surroundings::is_toolkits(const std::string& path) const {
  const auto headers = real_path(toolkit_headers_);
  const auto real = real_path(path);
  return headers && real && real->starts_with(*headers + "/");
}

void Surroundings::vet(const Entry& made, const Roots& roots) const {
  for (InputCursor cursor(made.inputs); const Input* input = cursor.next();) {
    const bool is_variable = input->kind == InputKind::variable;
    const auto same_place = std::find_if(inputs_.begin(), inputs_.end(), [&](const Input& old) {
      return old.kind == input->kind && old.place == input->place;
    });
    if (same_place != inputs_.end() && is_same(*same_place, *input)) continue;
    if (input->kind == InputKind::presence ||
        (input->state.empty() && (!is_variable || same_place == inputs_.end())))
      continue;
    const std::string path = roots.resolve(input->place);
    if (is_variable || input->kind == InputKind::root_path || !is_toolkits(path))
      throw Error(printable(complaint_about(*input, path)));
  }
}

bool Surroundings::are_all_known(const std::vector<std::string>& files_read) const {
  std::set<std::string> known;
  for (const Input& input : inputs_) {
    if (input.kind == InputKind::file) known.insert(roots_.at(input.place.root) + input.place.path);
  }
  return std::all_of(files_read.begin(), files_read.end(), [&](const std::string& path) {
    return known.contains(path) || is_toolkits(path);
  });
}

}  // namespace gcache

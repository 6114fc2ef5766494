#include "frameworks/usage.hpp"

#include "base/text.hpp"
#include "frameworks/item.hpp"

namespace gcache::frameworks {

void Usage::note(const FileRecord& record, std::string_view text) {
  if (record.access == FileAccess::carrier) carriers_.insert(record.process);
  if (carriers_.contains(record.process)) return;
  if (record.access == FileAccess::environment) {
    if (hashes_of_variables_.insert(std::hash<std::string_view>()(text)).second) secrets_.add(text);
    return;
  }
  if (record.access == FileAccess::arguments) {
    const std::vector<std::string_view> words = split(text, '\0');
    return secrets_.add_command({words.begin(), words.end()});
  }
  note_writer(record);
  for (PlaceUse& use : places_) {
    const auto& spellings = use.place->spellings();
    const auto directory = std::ranges::find_if(
        spellings, [&](const std::string& spelling) { return lies_in(text, spelling); });
    if (directory != spellings.end())
      note_path(use, record, text.substr(std::min(directory->size() + 1, text.size())));
  }
}

void Usage::note_writer(const FileRecord& record) {
  const std::pair file(record.stamp.device, record.stamp.inode);
  // What an earlier writer has left is gone from a file that is empty.
  if (record.access == FileAccess::overwrite) writers_[file] = {record.process};
  if (record.access == FileAccess::write) writers_[file].insert(record.process);
  if (record.access == FileAccess::closed) {
    if (writers_[file].erase(record.process); writers_[file].empty()) writers_.erase(file);
  }
  if (record.access != FileAccess::ended) return;
  for (auto& written : writers_) written.second.erase(record.process);
  std::erase_if(writers_, [](const auto& written) { return written.second.empty(); });
}

void Usage::note_path(PlaceUse& use, const FileRecord& record, std::string_view path) {
  const FileAccess access = record.access;
  if (access == FileAccess::listing) use.listed_directories.emplace(path);
  if (access == FileAccess::listing || (path.empty() && access != FileAccess::moved_in)) return;
  // A framework asks whether a file exists, and may then never open it. But a program that has
  // listed a directory asks about everything there, as JAX does to find what to evict.
  const std::string_view parent = contains(path, "/") ? path.substr(0, path.rfind('/')) : "";
  if (access == FileAccess::probe && use.listed_directories.contains(parent)) return;

  const std::string& directory = use.place->directory();
  const auto note_file = [&](const std::string& file, const Stamp& /*stamp*/) {
    note_path(use, {FileAccess::overwrite, 0, record.process, record.is_launcher}, file);
    return true;
  };
  if (path.empty()) {
    return for_each_name(directory, [&](std::string_view name) {
      for_each_file(directory, std::string(name), note_file);
    });
  }
  const ClassifiedPath item = classify(use.place->framework(), path);
  const bool only_reads = access == FileAccess::read || access == FileAccess::probe;
  if (item.role == Role::product && !only_reads) use.has_product = true;
  if (item.role == Role::built && access != FileAccess::probe) use.built_files.emplace(path);
  if (item.role != Role::ordinary && item.role != Role::unit) return;
  if (access == FileAccess::moved_in) {
    for_each_file(directory, std::string(path), note_file);
    return;
  }
  if (path != item.name && path.ends_with(".lock")) return;
  if (path != item.name && access == FileAccess::overwrite) use.files_made_in_units.emplace(path);
  if (only_reads && use.settled.contains(item.name)) return;
  ItemUse& pending = use.pending[std::string(item.name)];
  if (only_reads) return;
  pending.age = 0;
  pending.is_from_launcher = record.is_launcher;
  if (access == FileAccess::write && record.stamp.size > 0) {
    pending.modified_before = std::min(pending.modified_before, record.stamp.modified);
  } else {
    pending.is_written = true;
  }
}

void Usage::age() {
  for (PlaceUse& use : places_) {
    for (auto& named : use.pending) {
      if (named.second.age < UINT8_MAX) ++named.second.age;
    }
  }
}

}  // namespace gcache::frameworks

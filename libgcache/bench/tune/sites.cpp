#include "bench/tune/sites.hpp"

#include <set>

#include "base/file.hpp"
#include "gcache/error.hpp"
#include "ptx/modes.hpp"
#include "ptx/rewrite.hpp"

namespace gcache::bench {
namespace {

constexpr std::uint64_t max_quoted_file_bytes = 16 << 20;
constexpr std::size_t max_quoted_line_bytes = 200;

Site smallest_site_of(const MemoryAccess& access) {
  if (access.line != 0) return {access.is_store, access.file, access.line, access.argument};
  return {access.is_store, "", 0, access.argument, access.argument ? 0 : access.number};
}

std::string advice_for(const Site& site, const std::string& mode) {
  const std::string start =
      (site.is_store ? "write " : "read ") +
      (site.argument ? "argument " + std::to_string(*site.argument) + " " : "");
  if (mode == "no_allocate") return start + "through inline PTX, ld.global.L1::no_allocate";
  return start + "through __" + (mode == "nc" ? "ldg" : (site.is_store ? "st" : "ld") + mode);
}

std::string source_line(const Site& site, const ptx::Unit& unit) try {
  for (const auto& [number, path] : unit.files) {
    if (site.line == 0 || base_name(path) != site.file || !is_regular_file(path)) continue;
    const std::string text = read_file(path, max_quoted_file_bytes);
    const std::vector<std::string_view> lines = split(text, '\n');
    if (site.line > lines.size()) continue;
    std::string_view line = lines[site.line - 1];
    line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
    return std::string(
        line.substr(std::min(line.size(), line.find_first_not_of(" \t")), max_quoted_line_bytes));
  }
  return {};
} catch (const Error&) {
  return {};
}

}  // namespace

unsigned Site::mode_count() const {
  return static_cast<unsigned>(is_store ? ptx::store_mode_names.size()
                                        : ptx::load_mode_names.size()) -
         1;
}

ModeRule Site::rule(unsigned mode) const {
  return {static_cast<LoadMode>(is_store ? 0 : mode),
          static_cast<StoreMode>(is_store ? mode : 0),
          "",
          file,
          line,
          argument,
          access};
}

std::string Site::name() const {
  if (access != 0) return (is_store ? "store " : "load ") + std::to_string(access);
  std::string text = std::string(is_whole_kernel() ? "all " : "") + (is_store ? "stores" : "loads");
  if (line != 0) text += " of " + file + ":" + std::to_string(line);
  if (argument)
    text += (is_store ? " to argument " : " from argument ") + std::to_string(*argument);
  return text;
}

std::vector<Site> sites_of(const std::vector<MemoryAccess>& accesses) {
  std::set<Site> kernel;
  std::map<Site, std::set<Site>> lines;
  for (const MemoryAccess& access : accesses) {
    if (!access.left_alone.empty()) continue;
    kernel.insert({access.is_store});
    const Site part = smallest_site_of(access);
    lines[access.line != 0 ? Site{access.is_store, access.file, access.line} : part].insert(part);
  }
  std::vector<Site> sites(kernel.begin(), kernel.end());
  for (const auto& [line, parts] : lines) {
    sites.push_back(line);
    for (const Site& part : parts) {
      if (parts.size() > 1 && part != line) sites.push_back(part);
    }
  }
  return sites;
}

std::vector<MemoryAccess> accesses_of(const ptx::Unit& unit, const ptx::Function& kernel) {
  return ptx::rewrite(unit, {{LoadMode::cg, StoreMode::cg, std::string(kernel.name->text)}})
      .accesses;
}

std::vector<SourceEdit> edits_for(const std::vector<MemoryAccess>& accesses,
                                  const ptx::Unit& unit) {
  std::set<std::pair<Site, std::string>> changes;
  for (const MemoryAccess& access : accesses) {
    if (access.left_alone.empty()) changes.emplace(smallest_site_of(access), access.mode);
  }
  std::vector<SourceEdit> edits;
  edits.reserve(changes.size());
  for (const auto& [site, mode] : changes)
    edits.push_back({site, mode, advice_for(site, mode), source_line(site, unit)});
  return edits;
}

}  // namespace gcache::bench

#include "frameworks/place.hpp"

#include <filesystem>

#include "base/environment.hpp"
#include "base/text.hpp"
#include "cache/explain.hpp"
#include "frameworks/format.hpp"

namespace gcache::frameworks {
namespace {

// A directory of --carry is known by the path that the user gave. So that it can be found under
// another user, the key has a name in place of HOME or TMPDIR.
std::string portable_name(const std::string& directory) {
  std::string path = std::filesystem::path(path_in(directory, "")).lexically_normal();
  for (const auto& [variable, fallback] : {std::pair("HOME", "/"), std::pair("TMPDIR", "/tmp")}) {
    const std::string start = path_in(get_env(variable).value_or(fallback), "");
    if (start != "/" && path.starts_with(start))
      return "$" + (variable + path.substr(start.size() - 1));
  }
  return path;
}

}  // namespace

Place::Place(const Framework& framework, std::string directory, Environment& environment,
             const std::string& given, std::string name)
    : framework_(framework),
      spellings_{std::move(directory)},
      environment_(environment),
      portable_name_(given.empty() ? "" : portable_name(given)),
      program_name_(std::move(name)) {
  std::error_code error;
  const std::string real = std::filesystem::weakly_canonical(spellings_.front(), error);
  if (!error && real != spellings_.front()) spellings_.push_back(real);
}

Kind Place::kind_of_new(unsigned parts) const {
  return {framework_.depends_on | parts, false, is_carried() && !program_name_.empty()};
}

std::vector<Kind> Place::kinds() const {
  std::vector<Kind> kinds;
  const auto add = [&](const Kind& kind) {
    if (!is_any_of(kind, kinds)) kinds.push_back(kind);
  };
  for (const unsigned path : {0U, unsigned{Part::directory}}) {
    for (const unsigned host : {0U, unsigned{libc | python}, host_parts}) {
      const Kind kind = kind_of_new(is_bytecode() ? 0 : host | path);
      add(kind);
      add({kind.parts, false, false});
    }
  }
  if (framework_.depended_on_in_0_2 != 0 || is_bytecode())
    add({framework_.depended_on_in_0_2, true, false});
  return kinds;
}

Request Place::request_for(const std::string& item, const Kind& kind) const {
  const std::lock_guard guard(mutex_);
  auto known = requests_.find(kind);
  if (known == requests_.end()) {
    Request shared = environment_.request_for(framework_, kind.parts);
    const auto add = [&](const char* role, const std::string& text) {
      shared.arguments.push_back({role, text, {}});
    };
    if (is_carried()) add(kind.is_of_0_2 ? format::directory : format::carried, portable_name_);
    if ((kind.parts & Part::directory) != 0) add(format::directory, directory());
    if (kind.is_named) add(format::name, program_name_);
    if (!kind.is_of_0_2) add(format::revision, format::revision_2);
    known = requests_.emplace(kind, std::move(shared)).first;
  }
  Request request = known->second;
  request.label.name = item;
  return request;
}

std::string Place::differences_from(const Request& recorded) const {
  const auto has = [&](const char* role) {
    return std::ranges::find(recorded.arguments, role, &Argument::role) != recorded.arguments.end();
  };
  Kind kind = kind_of_new(0);
  for (const auto& [role, part] :
       {std::pair(format::cpu_feature, cpu), std::pair(format::libc, libc),
        std::pair(format::python, python), std::pair(format::directory, Part::directory)}) {
    if (has(role)) kind.parts |= part;
  }
  kind.is_named = kind.is_named && has(format::name);
  if (!has(format::revision)) kind = {framework_.depended_on_in_0_2, true, false};
  Request now = request_for(recorded.label.name, kind);
  now.sources = recorded.sources;
  std::vector<std::string> found = differences(recorded, now);
  for (std::string& difference : found) {
    if (contains(difference, format::user_path)) difference = "a path of --depends-on changed";
    if (contains(difference, format::package) || contains(difference, format::python))
      difference += " (in " + environment_.python().interpreter + ")";
  }
  found.erase(std::unique(found.begin(), found.end()), found.end());
  // Another CPU differs in dozens of features.
  if (constexpr std::size_t most = 4; found.size() > most) {
    found[most - 1] = counted(found.size() - most + 1, "more difference", "more differences");
    found.resize(most);
  }
  return join(found, "; ");
}

}  // namespace gcache::frameworks

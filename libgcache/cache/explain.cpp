#include "cache/explain.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace gcache {
namespace {

constexpr std::size_t relatives_compared = 8;

std::string shown(const Argument& argument) {
  const Place& place = argument.place;
  return "'" + argument.text + (place.root.empty() ? "" : "<" + place.root + ">") + place.path +
         "'";
}

// The arguments of this role that `from` has and `other` lacks.
std::vector<std::string> only_in(const Request& from, const Request& other,
                                 const std::string& role) {
  std::multiset<std::string> theirs;
  for (const Argument& argument : other.arguments) {
    if (argument.role == role) theirs.insert(shown(argument));
  }
  std::vector<std::string> extra;
  for (const Argument& argument : from.arguments) {
    if (argument.role == role && !theirs.extract(shown(argument))) extra.push_back(shown(argument));
  }
  return extra;
}

void add_argument_differences(const Request& before, const Request& now,
                              std::vector<std::string>& found) {
  if (before.arguments == now.arguments) return;
  const std::size_t known = found.size();
  std::set<std::string> roles;
  for (const Request* request : {&before, &now}) {
    for (const Argument& argument : request->arguments) roles.insert(argument.role);
  }
  for (const std::string& role : roles) {
    const std::vector<std::string> removed = only_in(before, now, role);
    const std::vector<std::string> added = only_in(now, before, role);
    if (removed.size() == 1 && added.size() == 1) {
      found.push_back("the " + role + " " + removed[0] + " is now " + added[0]);
      continue;
    }
    const std::string noun = "the " + role + " ";
    for (const std::string& text : added) found.push_back(noun + text + " is new");
    for (const std::string& text : removed) found.push_back(noun + text + " is gone");
  }
  if (found.size() == known) found.emplace_back("the order of the options changed");
}

void for_each_relative(const Request& request, Store& store, const std::vector<Collection*>& files,
                       const std::function<void(EntryReader&)>& visit) {
  std::vector<std::pair<Collection*, EntryId>> relatives;
  for (const EntryId& id : store.ledger().latest_named(request.label.name, relatives_compared)) {
    relatives.emplace_back(&store, id);
  }
  for (Collection* file : files) {
    const auto entries = file->list();
    for (const Summary& entry : *entries) {
      if (entry.label.name == request.label.name && relatives.size() < 2 * relatives_compared) {
        relatives.emplace_back(file, entry.id);
      }
    }
  }
  for (const auto& [collection, id] : relatives) {
    try {
      auto relative = collection->open(id);
      if (relative && relative->summary().label.compiler == request.label.compiler)
        visit(*relative);
    } catch (const Damage&) {
      continue;  // it is dealt with when a compile needs it
    }
  }
}

}  // namespace

std::vector<std::string> differences(const Request& before, const Request& now) {
  std::vector<std::string> found;
  if (before.label.compiler != now.label.compiler ||
      before.compiler_digest != now.compiler_digest) {
    found.push_back("the compiler differs: another build of " + now.label.compiler);
  }
  if (before.label.archs != now.label.archs) {
    found.push_back("the architecture " + before.label.archs + " is now " + now.label.archs);
  }
  for (const Source& source : now.sources) {
    const auto same = [&](const Source& other) {
      return other.name == source.name && other.digest == source.digest;
    };
    if (std::none_of(before.sources.begin(), before.sources.end(), same)) {
      found.push_back("the source " + source.name + " changed");
    }
  }
  add_argument_differences(before, now, found);
  return found;
}

std::string explain_unknown_request(const Request& request, Store& store,
                                    const std::vector<Collection*>& files) {
  const Digest key = request.key();
  for (const EntryId& id : store.ledger().latest_named(request.label.name, relatives_compared)) {
    if (has_key(id, key)) return "its entry has been flushed, pruned or evicted";
  }
  std::vector<std::string> fewest;
  for_each_relative(request, store, files, [&](EntryReader& relative) {
    auto found = differences(relative.head().request, request);
    if (fewest.empty() || (!found.empty() && found.size() < fewest.size()))
      fewest = std::move(found);
  });
  return fewest.empty() ? "no entry for " + request.label.name + " yet" : join(fewest, "; ");
}

std::vector<Entry> read_relatives(const Request& request, Store& store,
                                  const std::vector<Collection*>& files,
                                  const std::function<bool(const EntryReader&)>& wanted) {
  std::vector<Entry> entries;
  for_each_relative(request, store, files, [&](EntryReader& relative) {
    if (wanted(relative)) entries.push_back(relative.read_all());
  });
  return entries;
}

}  // namespace gcache

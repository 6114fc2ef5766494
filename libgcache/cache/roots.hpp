#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cache/request.hpp"

namespace gcache {

// An absolute folder whose path a request leaves out, so that its entries hit wherever the folder
// is. Relative paths need no root: they move with the working folder.
struct Root {
  std::string name;  // empty for the working folder
  std::string path;  // as the compiler is given it, without a trailing slash
  // Holds a compiler's own headers, which use __FILE__ only whole, as text for messages.
  bool vendor = false;
  // `path` is no folder, but what an input in memory is called. It holds nothing.
  bool is_name = false;

  [[nodiscard]] bool holds(std::string_view other) const;
  [[nodiscard]] Place place_of(std::string_view held) const;
};

// The roots of one compile, as they are on this machine.
class Roots {
 public:
  // The place of `folder`. It becomes a root called `name` unless it is relative, or is a root
  // already, or lies in a vendor's.
  Place add(std::string name, std::string_view folder, bool vendor = false);

  // For a name that the request leaves out, as it does a folder.
  Place add_name(std::string name, std::string_view text);

  // For a compiler that puts the working folder before relative paths: the places under it are
  // those relative paths again.
  void add_working_folder(std::string path) { roots_.push_back({"", std::move(path), false}); }

  [[nodiscard]] const Root* find(std::string_view name) const;
  // The roots that hold `path`, innermost first.
  [[nodiscard]] std::vector<const Root*> holding(std::string_view path) const;
  // As in "<toolkit>/include": the same wherever the root that holds `path` is.
  [[nodiscard]] std::string with_name_for_path(std::string_view path) const;
  // Throws Damage for a root that this compile does not have.
  [[nodiscard]] std::string resolve(const Place& place) const;
  // The same into a string that is used again and again.
  void resolve(const Place& place, std::string& path) const;
  [[nodiscard]] const std::vector<Root>& all() const { return roots_; }

 private:
  std::vector<Root> roots_;
};

}  // namespace gcache

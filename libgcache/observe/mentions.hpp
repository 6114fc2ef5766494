#pragma once

#include <set>
#include <string>
#include <string_view>

#include "cache/roots.hpp"

namespace gcache {

// What the text of a compile's inputs gives away that no file call does.
class Mentions {
 public:
  Mentions(const Roots& roots, bool minds_file_macro);

  // `name` is for the message. Throws Uncacheable if the text can ask for the time.
  // The system's headers are like a vendor's, but may spell a root.
  void scan(std::string_view text, const std::string& name, bool from_vendor,
            bool from_system = false);

  // The text spells the root's path, so it reaches that folder wherever the root is.
  [[nodiscard]] bool spells(const Root& root) const { return spelled_.contains(&root); }
  // The text names every folder on the way from one root to another within it.
  [[nodiscard]] bool leads(const Root& outer, const Root& inner) const;
  // The text can turn a path into a value, which need not show in the output as that path.
  [[nodiscard]] bool uses_file_names() const { return uses_file_names_; }

 private:
  const Roots& roots_;
  bool minds_file_macro_;

  std::set<const Root*> spelled_;
  std::set<std::string> unnamed_steps_;
  bool uses_file_names_ = false;
};

}  // namespace gcache

#include "observe/mentions.hpp"

#include "base/text.hpp"
#include "cache/compilation.hpp"

namespace gcache {

Mentions::Mentions(const Roots& roots) : roots_(roots) {
  for (const Root& root : roots.all()) {
    if (roots.holding(root.path).size() > 1) nested_.push_back(&root);
  }
}

void Mentions::scan(std::string_view text, const std::string& name, bool from_vendor) {
  for (const char* macro : {"__TIME__", "__DATE__", "__TIMESTAMP__"}) {
    if (contains(text, macro)) throw Uncacheable(uncached::clock, name + " has " + macro);
  }
  for (const Root* root : nested_) {
    if (!leads_into(*root) && contains(text, std::string(base_name(root->path)) + "/")) {
      entered_.insert(root);
    }
  }
  if (from_vendor) return;
  for (const Root& root : roots_.all()) {
    if (contains(text, root.path)) spelled_.insert(&root);
  }
  for (const char* word : {"__FILE__", "__BASE_FILE__", "__builtin_FILE", "source_location"}) {
    uses_file_names_ = uses_file_names_ || contains(text, word);
  }
}

}  // namespace gcache

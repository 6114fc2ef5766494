// Adds a run's items to a program's index, while other ranks may do the same.
#pragma once

#include "frameworks/catalog.hpp"

namespace gcache::frameworks {

struct IndexUpdate {
  const Request& request;
  const ItemIndex& used;
  // Whether the index loses all other items.
  bool replaces = false;

  // Throws Error if the store cannot be read or written.
  void apply_to_store(const Tiers& tiers) const;
  // Returns false if other writers won every race. Any other problem is a warning.
  [[nodiscard]] bool apply_to_remote(const Catalog& catalog) const;
};

}  // namespace gcache::frameworks

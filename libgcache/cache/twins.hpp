// Two entries with one id, of which only one can stay.
#pragma once

#include "cache/entry.hpp"

namespace gcache {

std::size_t count_signatures(const Entry& entry);

struct Standing {
  // `payload` is the entry's payload digest.
  static Standing of(const Entry& head, const Digest& payload);

  // More signatures win, and then the lower digest.
  [[nodiscard]] bool outranks(const Standing& other) const;
  // Whether `inherit` might give it anything.
  [[nodiscard]] bool may_gain_from(const Standing& other) const;

  std::size_t signatures = 0;
  // Those that have their text.
  std::size_t sources = 0;
  Digest digest{};
};

// Gives `kept` the sources that only `dropped` has, and its signatures if they hold for `kept` too.
void inherit(Entry& kept, const Entry& dropped);

}  // namespace gcache

#include "cache/duplicates.hpp"
#include "base/text.hpp"

#include <algorithm>

namespace gcache {
namespace {

std::size_t count_sources(const Entry& entry) {
  const std::vector<Source>& sources = entry.request.sources;
  return static_cast<std::size_t>(
      std::ranges::count_if(sources, [](const Source& source) { return source.text.has_value(); }));
}

}  // namespace

std::size_t count_signatures(const Entry& entry) {
  return static_cast<std::size_t>(std::ranges::count_if(
      entry.attachments,
      [](const Attachment& attachment) { return attachment.name == signature_attachment; }));
}

Rank Rank::of(const Entry& head, const Digest& payload) {
  return {count_signatures(head), count_sources(head), payload};
}

bool Rank::outranks(const Rank& other) const {
  return signatures != other.signatures ? signatures > other.signatures
                                        : view(digest) < view(other.digest);
}

bool Rank::may_gain_from(const Rank& other) const {
  return digest != other.digest && (other.signatures > 0 || other.sources > sources);
}

void merge_duplicate(Entry& kept, const Entry& dropped) {
  // An id is short enough to be forged, so compare the whole keys.
  if (kept.request.key() != dropped.request.key()) return;
  const bool takes_sources = count_sources(dropped) > count_sources(kept);
  if (takes_sources) kept.request = dropped.request;
  const bool is_same = kept.manifest == dropped.manifest &&
                       kept.compile_milliseconds == dropped.compile_milliseconds &&
                       kept.outputs == dropped.outputs;
  std::vector<Attachment>& own = kept.attachments;
  for (const Attachment& attachment : dropped.attachments) {
    const bool is_wanted = attachment.name == signature_attachment
                               ? is_same
                               : attachment.name == directories_attachment && takes_sources;
    if (is_wanted && !is_any_of(attachment, own)) own.push_back(attachment);
  }
}

}  // namespace gcache
